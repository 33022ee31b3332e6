// Usage: node mcp-client.cjs NODE_MODULES '[["tool", {arguments}], ...]'
// Prints the server's tool names and each call's result.
"use strict";

const { createRequire } = require("node:module");

async function main() {
  const [modules, calls] = process.argv.slice(2);
  const load = createRequire(`${modules}/`);
  const { Client } = load("@modelcontextprotocol/sdk/client/index.js");
  const { StdioClientTransport } = load("@modelcontextprotocol/sdk/client/stdio.js");

  const client = new Client({ name: "test", version: "1" });
  // This is also how a line on standard output that is no message shows.
  client.onerror = (error) => {
    throw error;
  };
  await client.connect(
    new StdioClientTransport({ command: "unhalt", args: ["mcp"], env: process.env }),
  );
  const { tools } = await client.listTools();
  const results = [];
  for (const [name, args] of JSON.parse(calls)) {
    results.push(await client.callTool({ name, arguments: args }));
  }
  await client.close();
  console.log(JSON.stringify([tools.map((tool) => tool.name).sort(), results]));
}

main();
