// Reads and writes a TODO.md. The types are the parts of `unhalt plugin schema` that it uses.

import host from "unhalt:plugin/host@1.0.0";

type Step = { step: string; status: "done" | "doing" | "todo" };
type Scope = { dirs: string[] };
type Located = { path: string };
type Report = { objective: string | null; next_step: string | null; plan: Step[] };

const FILE = "TODO.md";

function readList(path: string): { title: string | undefined; plan: Step[] } {
  let text: string;
  try {
    text = host.readText(path);
  } catch (error) {
    throw { path, message: String(error) };
  }
  const boxes = [...text.matchAll(/^[ \t]*(?:[-*+]|\d+[.)])[ \t]+\[([ xX])\][ \t]+(\S.*)/gm)];
  return {
    title: /^# (.+)$/m.exec(text)?.[1]?.trim(),
    plan: boxes.map(([, mark, step = ""]) => ({
      step: step.trim(),
      status: mark === " " ? "todo" : "done",
    })),
  };
}

/** The file has no id of its own, so its real path gives it one, by the FNV-1a hash. */
function idOf(path: string): string {
  let hash = 0x811c9dc5;
  for (const character of host.realPath(path)) {
    hash = Math.imul(hash ^ (character.codePointAt(0) ?? 0), 0x01000193);
  }
  return `todo-${(hash >>> 0).toString(16).padStart(8, "0")}`;
}

function discover({ dirs }: Scope): Located[] {
  return dirs.map((dir) => ({ path: `${dir}/${FILE}` })).filter(({ path }) => host.stat(path));
}

function summarize({ path }: Located) {
  const { title, plan } = readList(path);
  const done = plan.filter(({ status }) => status === "done").length;
  const summary = {
    native_id: idOf(path),
    path,
    dir: path.slice(0, -`/${FILE}`.length),
    updated_at: host.stat(path)?.modified,
    ending: { state: done < plan.length ? "open" : "finished" },
    objective: title,
    progress: { done, total: plan.length },
    owner: ["untold"],
  };
  return plan.length > 0 ? [summary] : [];
}

function write({ objective, next_step, plan }: Report) {
  const oneLine = (text: string) => text.replace(/\s+/g, " ");
  const steps = plan.length > 0 ? plan : [{ step: next_step ?? "Go on", status: "todo" }];
  const title = objective ? `# ${oneLine(objective)}\n\n` : "";
  const boxes = steps.map(
    ({ step, status }) => `- [${status === "done" ? "x" : " "}] ${oneLine(step)}\n`,
  );
  return { path: FILE, text: title + boxes.join(""), lost: ["the packet", "the notes"] };
}

/** Every export takes and gives JSON. */
function json<Input>(call: (input: Input) => unknown) {
  return (input: string) => JSON.stringify(call(JSON.parse(input)));
}

export const adapter = {
  discover: json(discover),
  summarize: json(summarize),
  link: json(() => null),
  inspect: json(({ path }: Located) => ({ plan: readList(path).plan })),
  resume: json(() => ({})),
  start: json(() => null),
  parse: json(() => null),
  write: json(write),
};
