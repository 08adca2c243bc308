// An MCP server on standard input and output. Its one tool, shout, returns a file's text in upper case.
const fs = require("node:fs");
const readline = require("node:readline");

const shout = {
  name: "shout",
  description: "Return the text of a file in upper case",
  inputSchema: { type: "object", properties: { path: { type: "string" } }, required: ["path"] },
  annotations: { readOnlyHint: true }, // Codex calls such a tool without asking
};

function answer(request) {
  switch (request.method) {
    case "initialize": {
      const serverInfo = { name: "notes", version: "1.0.0" };
      return { result: { protocolVersion: request.params.protocolVersion, serverInfo, capabilities: { tools: {} } } };
    }
    case "ping":
      return { result: {} };
    case "tools/list":
      return { result: { tools: [shout] } };
    case "tools/call": {
      const text = fs.readFileSync(request.params.arguments.path, "utf8").toUpperCase();
      return { result: { content: [{ type: "text", text }] } };
    }
    default:
      return { error: { code: -32601, message: "no such method" } };
  }
}

readline.createInterface({ input: process.stdin }).on("line", (line) => {
  const request = JSON.parse(line);
  const isNotification = !("id" in request);
  if (!isNotification) {
    process.stdout.write(JSON.stringify({ jsonrpc: "2.0", id: request.id, ...answer(request) }) + "\n");
  }
});
