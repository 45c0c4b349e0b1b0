// Written by `crumbfs setup opencode`. It runs `crumbfs hook`, for opencode 1 (`server`) and 2 (`setup`).
import { spawnSync } from "node:child_process";

const resumes = new Map();
const reminders = new Map();

function hook(event, cwd, session_id, tool_input) {
  const input = JSON.stringify({ cwd, session_id, tool_input });
  return spawnSync("crumbfs", ["hook", event, "opencode"], { input, encoding: "utf8", timeout: 10000 }).stdout ?? "";
}

// These hooks run at every model request, so a session's resume is read once, and again after a compaction.
function texts(cwd, session) {
  if (!resumes.has(session)) resumes.set(session, hook("start", cwd, session));
  const found = [resumes.get(session), reminders.get(session)].filter(Boolean);
  reminders.delete(session);
  return found;
}

function afterTool(cwd, session, input) {
  const reminder = hook("tool", cwd, session, input);
  if (reminder) reminders.set(session, reminder);
}

export default {
  id: "crumbfs",
  server: async ({ directory }) => ({
    "experimental.chat.system.transform": async (input, output) => {
      output.system.push(...texts(directory, input.sessionID));
    },
    "experimental.session.compacting": async (input) => {
      resumes.delete(input.sessionID);
    },
    "tool.execute.after": async (input) => afterTool(directory, input.sessionID, input.args),
  }),
  setup(ctx) {
    const directory = ctx.location?.directory ?? process.cwd();
    ctx.session.hook("context", (event) => {
      event.system.push(...texts(directory, event.sessionID).map((text) => ({ type: "text", text })));
    });
    ctx.tool.hook("execute.after", (event) => afterTool(directory, event.sessionID, event.input));
  },
};
