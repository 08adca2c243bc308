// An opencode plugin that runs `sandboxfs hook` at each prompt, and before and after each tool call. Outside a sandbox it does nothing.
import { spawn } from "node:child_process"

const command = "COMMAND"

// These are opencode's own, even if an MCP server is named "apply" or "read".
const ownToolsWithUnderscore = ["apply_patch", "plan_exit", "list_mcp_resources", "list_mcp_resource_templates", "read_mcp_resource"]

// hook sends one event, and gives the reply. It throws if the hook fails.
function hook(event) {
  return new Promise((resolve, reject) => {
    const child = spawn("/bin/sh", ["-c", command], { cwd: event.cwd })
    const output = []
    const errors = []
    child.stdout.on("data", (chunk) => output.push(chunk))
    child.stderr.on("data", (chunk) => errors.push(chunk))
    child.on("error", reject)
    child.on("close", (status) => {
      if (status === 0) resolve(Buffer.concat(output).toString())
      else reject(new Error(Buffer.concat(errors).toString().trim() || "sandboxfs hook failed"))
    })
    child.stdin.on("error", () => {}) // the status says how it went
    child.stdin.end(JSON.stringify(event))
  }).then((text) => (text ? JSON.parse(text).hookSpecificOutput : {}))
}

export const Sandboxfs = async (instance) => {
  // The user's settings and the project may each have a copy of this plugin. Only the first one acts.
  const served = (globalThis[Symbol.for("sandboxfs")] ??= new WeakSet())
  if (served.has(instance)) return {}
  served.add(instance)

  let mcpServers = []
  // running has the calls that have begun and have not been reported on.
  const running = new Set()
  // notes has what the hook said about each call that failed.
  const notes = new Map()

  // opencode calls an MCP tool SERVER_TOOL, which only the names of the servers can split.
  function mcpContext(tool) {
    if (ownToolsWithUnderscore.includes(tool)) return undefined
    const server = mcpServers.find((name) => tool.startsWith(name + "_"))
    return server && { server_name: server, tool_name: tool.slice(server.length + 1) }
  }

  function event(name, call, args) {
    return {
      hook_event_name: name,
      harness: "opencode",
      session_id: call.sessionID,
      cwd: instance.directory,
      tool_name: call.tool,
      tool_input: args,
      mcp_context: mcpContext(call.tool),
    }
  }

  // report never fails, because that would replace the result of a call that has been made.
  async function report(finished) {
    const reply = await hook(finished).catch(() => ({}))
    return reply.additionalContext
  }

  return {
    async config(config) {
      mcpServers = Object.keys(config.mcp ?? {}).map((name) => name.replace(/[^\w-]/g, "_"))
      mcpServers.sort((a, b) => b.length - a.length)
    },

    // A message that comes during a call is one to a subagent, and no prompt of the person's.
    async "chat.message"(_, { parts }) {
      if (running.size > 0) return
      const prompt = parts.find((part) => part.type === "text")?.text
      await report({ hook_event_name: "UserPromptSubmit", harness: "opencode", cwd: instance.directory, prompt })
    },

    async "tool.execute.before"(call, { args }) {
      const reply = await hook(event("PreToolUse", call, args))
      if (reply.permissionDecision) throw new Error(reply.permissionDecisionReason)
      running.add(call.callID)
    },

    async "tool.execute.after"(call, result) {
      running.delete(call.callID)
      if (!result) return
      const note = await report({ ...event("PostToolUse", call, call.args), tool_response: result.output ?? result.content })
      if (!note) return
      if (Array.isArray(result.content)) result.content.push({ type: "text", text: note })
      else result.output += "\n\n" + note
    },

    // opencode has no event for a tool that fails, so the note joins the error on its way to the model.
    // The messages are read afresh for each request, so it must be added each time.
    async "experimental.chat.messages.transform"(_, { messages }) {
      for (const part of messages.flatMap((message) => message.parts)) {
        if (part.type !== "tool" || part.state.status !== "error") continue
        if (running.delete(part.callID)) {
          const note = await report({ ...event("PostToolUseFailure", part, part.state.input), error: part.state.error })
          if (note) notes.set(part.id, note)
        }
        const note = notes.get(part.id)
        if (note && !part.state.error.endsWith(note)) part.state.error += "\n\n" + note
      }
    },
  }
}
