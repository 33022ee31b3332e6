use super::redact;

/// Put together here, so that no scanner takes this file for a leak.
fn random() -> String {
    "a1B2c3D4".repeat(5)
}

#[test]
fn each_shape_of_token_goes() {
    let prefixes = "ghp_ github_pat_ glpat- sk-ant-api03- sk_live_ xoxb- AIza npm_ hf_ dop_v1_ \
                    tskey-auth- GOCSPX- eyJhbGciOiJIUzI1NiJ9. discord.com/api/webhooks/1/";
    for prefix in prefixes.split(' ') {
        let token = format!("{prefix}{}", random());
        assert_eq!(redact(&format!("use {token} now")), "use [redacted] now");
        assert_eq!(redact(&format!(r"in JSON\n{token}")), r"in JSON\n[redacted]");
    }
}

/// Each secret stands between `«` and `»`.
#[test]
fn a_secret_goes_and_what_is_around_it_stays() {
    let material = random();
    for marked in [
        "postgres://app:«p@ss»@db/x",
        "curl -s -u admin:«hunter» https://example.com",
        "export DB_PASSWORD='«two words»'",
        "STRIPE_KEY=«größe»\nPORT=80",
        r"PORT=80\nSMTP_PASS=«a;b»\nHOST=db",
        "POSTGRES_PASSWORD: «postgres»\nPOSTGRES_DB: cart",
        r#"{"api_key": "«abcdef12»", "password": "«correct horse»"}"#,
        r#"{\"client_secret\":\"«abcdefgh»\"}"#,
        "db:\n  password: «hunter»\n  user: app",
        "db_password=«hunter» psql",
        "Server=db;Password=«hunter»;AccountKey=«kQz7abc==»;",
        "aws_secret_access_key = «wJalrXUtnFEMI/K7MDENG/bPxRfiCY»",
        "mysql --password=«hunter» --token «ab12cd34» cart",
        "login --password «hunter» --user app",
        "the key PASSWORD=«x» and X_KEY=\"$A TOKEN=«y»\"",
        "GET /feed?access_token=«ab12cd34»&page=2",
        "X-Api-Key: «ab12cd34ef»",
        "Authorization: Bearer «abcDEF123456789»",
        "a\n«-----BEGIN RSA PRIVATE KEY-----\nMII\n-----END RSA PRIVATE KEY-----»\nb",
        &format!("KEY: «-----BEGIN OPENSSH PRIVATE KEY-----\n{material}\ncut off»"),
        &format!("…«{material}\n{material}\nAb==\n-----END PRIVATE KEY-----»\n1 failed"),
    ] {
        let parts = marked.split(['«', '»']).enumerate();
        let clean: String =
            parts.map(|(index, part)| if index % 2 == 0 { part } else { "[redacted]" }).collect();
        assert_eq!(redact(&marked.replace(['«', '»'], "")), clean);
        assert_eq!(redact(&clean), clean);
    }
}

#[test]
fn ordinary_text_stays() {
    for text in [
        "commit 3fce3b5a9c1d4e7f8a2b6c0d9e8f7a6b5c4d3e2f",
        "7f3a21c9-1fd3-455a-8e75-8bb0c3cc62b7",
        "src/task-runner-for-background-jobs-v2.ts and docs/sk-learn-migration-2027.md",
        "src/auth/token.ts:12:5 and src/secret:14",
        "the token: it expires; const token = parse(header)",
        "API_KEY=$API_KEY SSH_KEY=/home/me/.ssh/id_ed25519 MAX_TOKENS=4096 MAX_TOKEN=4096",
        "git@example.com:shop/cart.git https://example.com:8080/a@b",
        r#"{"url":"http://localhost:3000","author":"dev@example.com"}"#,
        "Add a --password option, and let --token take a file. Document the --api-key flag",
        "Use Bearer Authentication. On INVALID_TOKEN: log the user out.",
        "Refuse a file that starts with -----BEGIN PRIVATE KEY----- and then run the tests.",
        "const API_KEY = getKey(); const token = base64Encode(x); if (TOKEN == other) {}",
        "PRIMARY_KEY = 'id'; CACHE_KEY=cart; auth::Token::Ident2",
        "login(password=password, secret=self.value); { password: string }\npassword: str",
        r#"{"password": "Password is required", "token": "identifier", "key": "a1b2c3"}"#,
        "password = input.value\nsecret: process.env.SECRET",
        "docker run -u 1000:1000 cart",
    ] {
        assert_eq!(redact(text), text);
    }
}

/// In quadratic time, each of these would take minutes.
#[test]
fn a_long_text_of_near_misses_is_read_in_linear_time() {
    for unit in ["token=", "token:\"$", "://a:", "curl ", "-----BEGIN PRIVATE KEY x ", "A_"] {
        let text = unit.repeat(200_000 / unit.len());
        assert!(redact(&text) == text, "{unit}");
    }
}
