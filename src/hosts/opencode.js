// Written by `crumbfs setup opencode`. It runs `crumbfs hook`, for opencode 1 (`server`) and 2 (`setup`).
import { spawnSync } from "node:child_process";

const FLAGS = [];

// The project's copy and the user's may both be loaded. The first to ask for a folder serves it.
const served = (globalThis[Symbol.for("crumbfs.folders")] ??= new Map());
const thisCopy = Symbol("crumbfs");

function serves(cwd) {
  if (!served.has(cwd)) served.set(cwd, thisCopy);
  return served.get(cwd) === thisCopy;
}

// ripgrep ignores no folder that its pattern matches. This pattern matches every name but the mount point's.
const NAME = ".crumbs";
const differsAt = (at) => `${NAME.slice(0, at)}[!${NAME[at]}]*`;
const starts = [...NAME].flatMap((_, at) => (at > 1 ? [differsAt(at), NAME.slice(0, at)] : [differsAt(at)]));
const ANY_OTHER_NAME = `**/{${starts},${NAME}?*}`;

/** Keeps a search of all files out of the mount, whose files would fill the result. */
function narrowSearch(tool, args) {
  const key = { glob: "pattern", grep: "include" }[tool];
  if (key && /^(\*\*\/)?\*\*?$/.test(args?.[key])) args[key] = ANY_OTHER_NAME;
}

/** The sessions in one folder. */
function sessionsIn(cwd) {
  const sessions = new Map();

  function session(id) {
    if (!sessions.has(id)) sessions.set(id, { news: "", calls: new Set() });
    return sessions.get(id);
  }

  function hook(name, id, more) {
    const input = JSON.stringify({ cwd, session_id: id, parent_session_id: session(id).parent, ...more });
    const options = { input, encoding: "utf8", timeout: 10000 };
    return spawnSync("crumbfs", ["hook", name, "opencode", ...FLAGS], options).stdout ?? "";
  }

  /** News goes into the call's result where there is one. In the system prompt it lasts for one request. */
  function after(id, call, result) {
    session(id).calls.delete(call);
    const news = hook("tool", id, { tool_use_id: call });
    if (news && typeof result?.output === "string") result.output += `\n\n${news}`;
    else session(id).news += news;
  }

  return {
    session,
    after,
    before(id, call, args) {
      session(id).calls.add(call);
      hook("before", id, { tool_use_id: call, tool_input: { filePath: args?.filePath } });
    },
    /** For each request to the model. The resume is read once, and again after a compaction. */
    texts(id) {
      const state = session(id);
      state.resume ??= hook("start", id);
      // No hook follows a call that failed.
      for (const call of state.calls) after(id, call);
      const texts = [state.resume, state.news].filter(Boolean);
      state.news = "";
      return texts;
    },
    prompt(id) {
      if (session(id).resume !== undefined) session(id).news += hook("prompt", id);
    },
    stop: (id) => hook("stop", id),
    end(...ids) {
      for (const id of ids.length > 0 ? ids : [...sessions.keys()]) {
        hook("end", id);
        sessions.delete(id);
      }
    },
  };
}

export default {
  id: "crumbfs",
  async server({ directory }) {
    if (!serves(directory)) return {};
    const all = sessionsIn(directory);
    process.once("exit", () => all.end());
    return {
      dispose: async () => all.end(),
      async event({ event: { type, properties } }) {
        if (type === "session.created") all.session(properties.info.id).parent = properties.info.parentID;
        if (type === "session.idle") all.stop(properties.sessionID);
        if (type === "session.deleted") all.end(properties.info.id);
      },
      "chat.message": async (input) => all.prompt(input.sessionID),
      async "experimental.chat.system.transform"(input, output) {
        output.system.push(...all.texts(input.sessionID));
      },
      async "experimental.session.compacting"(input) {
        all.session(input.sessionID).resume = undefined;
      },
      async "shell.env"(input, output) {
        if (input.sessionID) output.env.CRUMBFS_SESSION = input.sessionID;
      },
      async "tool.execute.before"(input, output) {
        all.before(input.sessionID, input.callID, output.args);
        narrowSearch(input.tool, output.args);
      },
      "tool.execute.after": async (input, output) => all.after(input.sessionID, input.callID, output),
    };
  },
  setup(ctx) {
    const directory = ctx.location?.directory ?? process.cwd();
    if (!serves(directory)) return;
    const all = sessionsIn(directory);
    process.once("exit", () => all.end());
    ctx.session.hook("context", (event) => {
      event.system.push(...all.texts(event.sessionID).map((text) => ({ type: "text", text })));
    });
    ctx.tool.hook("execute.before", (event) => all.before(event.sessionID, event.id, event.input));
    ctx.tool.hook("execute.after", (event) => all.after(event.sessionID, event.id));
  },
};
