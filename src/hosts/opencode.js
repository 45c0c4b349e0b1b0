// Written by `crumbfs setup opencode`. It runs `crumbfs hook`, for opencode 1 (`server`) and 2 (`setup`).
import { spawn, spawnSync } from "node:child_process";

const FLAGS = [];
// A shorter wait before a retry is no usage limit.
const LIMIT_MILLISECONDS = 60000;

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

const isTyped = (part) => part.type === "text" && !part.synthetic;

/** The sessions in one folder. */
function sessionsIn(cwd) {
  const sessions = new Map();

  function session(id) {
    if (!sessions.has(id)) sessions.set(id, { news: "", calls: new Map() });
    return sessions.get(id);
  }

  const inputOf = (id, more) => JSON.stringify({ cwd, session_id: id, parent_session_id: session(id).parent, ...more });

  function hook(name, id, more) {
    const options = { input: inputOf(id, more), encoding: "utf8", timeout: 10000 };
    return spawnSync("crumbfs", ["hook", name, "opencode", ...FLAGS], options).stdout ?? "";
  }

  /** The model's words since they were last reported. */
  function takeWords(id) {
    const words = { last_assistant_message: session(id).words };
    session(id).words = undefined;
    return words;
  }

  /** News goes into the call's result where there is one. In the system prompt it lasts for one request. */
  function after(id, call, result, error = "failed") {
    const tool_response = result ? { exit: result.metadata?.exit, output: result.output } : { error };
    const news = hook("tool", id, { ...session(id).calls.get(call), tool_use_id: call, tool_response });
    session(id).calls.delete(call);
    if (news && typeof result?.output === "string") result.output += `\n\n${news}`;
    else session(id).news += news;
  }

  function stop(id, stopped) {
    hook("stop", id, { stopped, ...takeWords(id) });
  }

  return {
    session,
    after,
    before(id, call, tool_name, args) {
      const { command, filePath, patchText, todos, prompt } = args ?? {};
      const request = { tool_name, tool_input: { command, filePath, patchText, todos, prompt } };
      const denial = hook("before", id, { ...request, tool_use_id: call, ...takeWords(id) });
      if (denial) throw new Error(denial);
      session(id).calls.set(call, request);
    },
    /** A call may begin before the words that announce it are complete. */
    said(id, words) {
      session(id).words = words;
      if (session(id).calls.size > 0) session(id).news += hook("tool", id, takeWords(id));
    },
    /** Only this shows that the user has refused a call. */
    partChanged({ type, sessionID, callID, state }) {
      const hasFailed = type === "tool" && state?.status === "error";
      if (hasFailed && session(sessionID).calls.has(callID)) after(sessionID, callID, undefined, state.error);
    },
    statusChanged(id, { type, next, message }) {
      const isLimit = type === "retry" && next - Date.now() > LIMIT_MILLISECONDS;
      if (isLimit) stop(id, { kind: "limit", resets: Math.round(next), message });
    },
    failed(id, { name, data }) {
      const kind = name === "MessageAbortedError" ? "interrupted" : data?.statusCode === 429 ? "limit" : "error";
      session(id).stopped = { kind, message: data?.message ?? name };
    },
    /** For each request to the model. The resume is read once, and again after a compaction. */
    texts(id) {
      const state = session(id);
      state.resume ??= hook("start", id);
      state.stopped = undefined;
      if (state.prompt !== undefined) state.news += hook("prompt", id, { prompt: state.prompt });
      state.prompt = undefined;
      // No hook follows a call that failed.
      for (const call of state.calls.keys()) after(id, call);
      const texts = [state.resume, state.news].filter(Boolean);
      state.news = "";
      return texts;
    },
    /** It is reported with the next request, because a session's first prompt comes before its start. */
    prompt(id, parts) {
      session(id).prompt = (parts ?? []).filter(isTyped).map((part) => part.text).join("\n");
    },
    /** It may become idle twice after one error. */
    idle: (id) => stop(id, session(id).stopped),
    /** The waiter prints a prompt once a person has replied. It ends at once if nothing is awaited, and holds up no exit. */
    awaitReply(id, wake) {
      if (session(id).parent) return;
      const waiter = spawn("crumbfs", ["hook", "wake", "opencode", ...FLAGS], { stdio: ["pipe", "pipe", "ignore"] });
      let prompt = "";
      for (const source of [waiter, waiter.stdin]) source?.on("error", () => {});
      waiter.stdout?.on("data", (part) => (prompt += part)).unref?.();
      waiter.on("close", () => prompt && wake(prompt)).unref();
      waiter.stdin?.end(inputOf(id));
    },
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
  async server({ directory, client }) {
    if (!serves(directory)) return {};
    const all = sessionsIn(directory);
    process.once("exit", () => all.end());
    // A prompt that names no agent or model would get the default ones.
    function wake(id, text) {
      const body = { ...all.session(id).choices, parts: [{ type: "text", text }] };
      client.session.promptAsync({ path: { id }, body }).catch(() => {});
    }
    return {
      dispose: async () => all.end(),
      async event({ event: { type, properties } }) {
        if (type === "session.created") all.session(properties.info.id).parent = properties.info.parentID;
        if (type === "session.idle") {
          all.idle(properties.sessionID);
          all.awaitReply(properties.sessionID, (text) => wake(properties.sessionID, text));
        }
        if (type === "session.status") all.statusChanged(properties.sessionID, properties.status);
        if (type === "session.error" && properties.sessionID) all.failed(properties.sessionID, properties.error ?? {});
        if (type === "message.part.updated") all.partChanged(properties.part);
        if (type === "session.deleted") all.end(properties.info.id);
      },
      async "chat.message"(input, output) {
        all.session(input.sessionID).choices = { agent: output?.message?.agent, model: output?.message?.model };
        all.prompt(input.sessionID, output?.parts);
      },
      async "experimental.chat.system.transform"(input, output) {
        output.system.push(...all.texts(input.sessionID));
      },
      "experimental.text.complete": async (input, output) => all.said(input.sessionID, output.text),
      async "experimental.session.compacting"(input) {
        all.session(input.sessionID).resume = undefined;
      },
      async "shell.env"(input, output) {
        if (input.sessionID) output.env.CRUMBFS_SESSION = input.sessionID;
      },
      async "tool.execute.before"(input, output) {
        all.before(input.sessionID, input.callID, input.tool, output.args);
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
    ctx.tool.hook("execute.before", (event) => all.before(event.sessionID, event.id, event.tool, event.input));
    ctx.tool.hook("execute.after", (event) => all.after(event.sessionID, event.id, event.error ? undefined : {}));
  },
};
