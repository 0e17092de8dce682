{% if hooks %}
// Written by `agent-ops init`. It hands opencode's callbacks to the agent-ops binary.
// prettier-ignore
import { spawnSync } from "node:child_process";

// The events in use, each with the tools that it guards.
// prettier-ignore
const EVENTS = {
{% for hook in hooks %}
  {{ hook.event | tojson }}: {{ hook.tools | tojson }},
{% endfor %}
};

// opencode does not mark the tools of MCP servers, so they are known by the shape of their names.
// prettier-ignore
const MCP_TOOLS = {
{% for hook in hooks if hook.mcp_tools %}
  {{ hook.event | tojson }}: /^({{ hook.mcp_tools | join("|") }})$/,
{% endfor %}
};

// prettier-ignore
const guards = (event, tool) => EVENTS[event]?.includes(tool) || MCP_TOOLS[event]?.test(tool);

// opencode skips a plugin that exports anything but functions.
// prettier-ignore
export const AgentOps = async ({ client, directory }) => {
  const parents = new Map();
  const prompts = new Map();
  const briefings = new Map();
  const news = new Map();
  // A subagent has an id of its own, and works for the session that started it.
  const owner = (id) => (parents.has(id) ? owner(parents.get(id)) : id);

  const tell = (message) => {
    console.error(message);
    client.tui?.showToast?.({ body: { message, variant: "warning" } })?.catch?.(() => {});
  };

  // Synchronous, because opencode does not wait for event callbacks.
  const call = (event, input, rest) => {
    const subagentID = parents.has(input.sessionID) ? input.sessionID : undefined;
    const payload = JSON.stringify({ input: { ...input, sessionID: owner(input.sessionID), subagentID }, ...rest });
    const options = { cwd: directory, input: payload, encoding: "utf8", timeout: 600000 };
    const run = spawnSync("agent-ops", ["hook", "opencode", event], options);
    if (run.error?.code === "ENOENT") return { absent: true };
    if (run.status !== 0) return { failure: `agent-ops could not run (${run.error ?? run.signal ?? run.stderr}). Run \`agent-ops doctor\`.` };
    const reply = JSON.parse(run.stdout || "{}");
    if (reply.systemMessage) tell(reply.systemMessage);
    return reply;
  };

  const start = ({ id, parentID }) => {
    if (parentID) return parents.set(id, parentID);
    const reply = call("session.created", { sessionID: id, eventID: id });
    if (reply.absent) tell({{ absent_hint | tojson }});
    briefings.set(id, reply.hookSpecificOutput?.additionalContext);
  };

  const stop = async ({ sessionID: id, id: eventID }) => {
    if (!EVENTS["step-finish"] || parents.has(id)) return;
    const reply = call("step-finish", { sessionID: id, eventID });
    if (reply.failure) tell(reply.failure);
    if (reply.decision !== "deny") return;
    // Without `agent`, a plan session would turn into a build session.
    const { agent, model } = prompts.get(id) ?? {};
    await client.session.prompt({ path: { id }, body: { noReply: true, agent, model, parts: [{ type: "text", text: reply.reason }] } });
  };

  return {
    event: async ({ event }) => {
      const part = event.properties?.part;
      if (event.type === "session.created") start(event.properties.info);
      if (event.type === "message.part.updated" && part.type === "step-finish" && part.reason === "stop") await stop(part);
    },
    "chat.message": async (input, output) => {
      prompts.set(input.sessionID, output.message);
      const prompt = output.parts.map((part) => part.text ?? "").join("\n");
      if (!EVENTS["chat.message"] || parents.has(input.sessionID)) return;
      news.set(input.sessionID, call("chat.message", input, { prompt }).hookSpecificOutput?.additionalContext);
    },
    "experimental.chat.system.transform": async (input, output) => {
      if (briefings.get(input.sessionID)) output.system.push(briefings.get(input.sessionID));
      if (news.get(input.sessionID)) output.system.push(news.get(input.sessionID));
    },
    "shell.env": async (input, output) => {
      if (input.sessionID) output.env.AGENT_OPS_SESSION_ID = owner(input.sessionID);
    },
    "tool.execute.before": async (input, output) => {
      if (!guards("tool.execute.before", input.tool)) return;
      const reply = call("tool.execute.before", input, { output });
      if (reply.failure || reply.decision === "deny") throw new Error(reply.failure ?? reply.reason);
    },
    "tool.execute.after": async ({ args, ...input }) => {
      if (guards("tool.execute.after", input.tool)) call("tool.execute.after", input, { output: { args } });
    },
  };
};
{% endif %}
