"""Each host's settings for the mock, its command line, and the names of its tools."""

import json

from model import ToolCall
from project import KEY, Project, write_json


class Claude(Project):
    host = "claude"

    def configure(self):
        self.env |= {"ANTHROPIC_BASE_URL": self.model.url, "ANTHROPIC_API_KEY": KEY}
        self.env |= dict.fromkeys(["DISABLE_AUTOUPDATER", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC"], "1")
        self.flags = ["--allowedTools", "Bash,Edit,Write,Glob,mcp__crumbfs"]
        self.trust(self.top)

    def trust(self, folder):
        write_json(self.home / ".claude.json", {"projects": {str(folder): {"hasTrustDialogAccepted": True}}})

    def use_sandbox(self):
        sandbox = {"enabled": True, "failIfUnavailable": True, "allowUnsandboxedCommands": False}
        write_json(self.home / ".claude/settings.json", {"sandbox": sandbox})

    def command(self, prompt, flags):
        return ["claude", "-p", prompt, "--permission-mode", "manual", *flags]

    def plugin_command(self, source):
        return f"""claude plugin validate --strict {source}/mount-scripts/plugins/claude
            claude plugin marketplace add {source}; claude plugin install crumbfs@crumbfs"""

    def shell_call(self, command):
        return ToolCall("Bash", {"command": command})

    def write_call(self, path, text):
        return ToolCall("Write", {"file_path": str(path), "content": text})

    def read_call(self, path):
        return ToolCall("Read", {"file_path": str(path)})

    def edit_call(self, path, old, new):
        return ToolCall("Edit", {"file_path": str(path), "old_string": old, "new_string": new})

    def mcp_call(self, tool, arguments):
        return ToolCall(f"mcp__crumbfs__{tool}", arguments)

    def plan_calls(self):
        self.env["CLAUDE_CODE_ENABLE_TODO_TOOLS"] = "1"
        return [
            ToolCall("ToolSearch", {"query": "select:TaskCreate,TaskUpdate"}),
            ToolCall("TaskCreate", {"subject": "Backfill", "description": "All rows"}),
            ToolCall("TaskUpdate", {"taskId": "1", "status": "in_progress"}),
        ]

    def search_call(self):
        return ToolCall("Bash", {"command": "rg -l . ."})

    def subagent_call(self, prompt, arguments):
        usual = {"description": "help", "subagent_type": "general-purpose", "run_in_background": False}
        return ToolCall("Agent", {"prompt": prompt} | usual | arguments)


class Codex(Project):
    """Its commands always run in its sandbox."""

    host = "codex"

    def configure(self):
        self.env |= {"MOCK_KEY": KEY}
        # This is Codex's switch for automation, in place of approving each hook by hand.
        self.flags = ["--dangerously-bypass-hook-trust"]
        (self.home / ".codex").mkdir()
        (self.home / ".codex/config.toml").write_text(f"""
            model_provider = "mock"
            check_for_update_on_startup = false
            analytics.enabled = false
            feedback.enabled = false
            model_providers.mock = {{ name = "mock", base_url = "{self.model.url}/v1", env_key = "MOCK_KEY" }}
            projects."{self.top}".trust_level = "trusted"
        """)

    def use_sandbox(self):
        pass

    def command(self, prompt, flags):
        return ["codex", "exec", "--sandbox", "workspace-write", *flags, prompt]

    def plugin_command(self, source):
        return f"codex plugin marketplace add {source}; codex plugin add crumbfs@crumbfs"

    def script_call(self, tool, arguments):
        """Its default model calls each tool from JavaScript."""
        result = f"await tools.{tool}({json.dumps(arguments)}).catch(String)"
        return ToolCall("exec", f"const result = {result}; text(result.output ?? result)")

    def shell_call(self, command):
        return self.script_call("exec_command", {"cmd": command})

    def write_call(self, path, text):
        lines = "".join(f"+{line}\n" for line in text.splitlines())
        return self.script_call("apply_patch", f"*** Begin Patch\n*** Add File: {path}\n{lines}*** End Patch\n")

    def read_call(self, path):
        return self.shell_call(f"cat {path}")

    def edit_call(self, path, old, new):
        return self.script_call(
            "apply_patch", f"*** Begin Patch\n*** Update File: {path}\n@@\n-{old}\n+{new}\n*** End Patch\n"
        )

    def mcp_call(self, tool, arguments):
        return self.script_call(f"mcp__crumbfs__{tool}", arguments)

    def plan_calls(self):
        self.flags += ["-c", "tools.update_plan.enabled=true"]
        return [self.script_call("update_plan", {"plan": [{"step": "Backfill", "status": "in_progress"}]})]

    def search_call(self):
        return self.shell_call("rg -l . .")

    def subagent_call(self, prompt, _):
        return ToolCall(
            "spawn_agent",
            {
                "task_name": prompt.replace("conversation", "help").replace("-", "_"),
                "message": prompt,
                "fork_turns": "none",
            },
            "collaboration",
        )


class Gemini(Project):
    """It relaunches itself at its start, as it does for users."""

    host = "gemini"

    def configure(self, **security):
        self.env |= {"GOOGLE_GEMINI_BASE_URL": self.model.url, "GEMINI_API_KEY": KEY}
        self.flags = ["--approval-mode", "yolo"]
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}} | security,
            "privacy": {"usageStatisticsEnabled": False},
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
        }
        write_json(self.home / ".gemini/settings.json", settings)
        write_json(self.home / ".gemini/trustedFolders.json", {str(self.top): "TRUST_FOLDER"})

    def use_sandbox(self):
        self.configure(toolSandboxing=True)

    def command(self, prompt, flags):
        return ["gemini", "--model", "gemini-2.5-pro", *flags, "--prompt", prompt]

    def plugin_command(self, source):
        return f"yes | gemini extensions install {source} --consent"

    def shell_call(self, command):
        return ToolCall("run_shell_command", {"command": command})

    def write_call(self, path, text):
        return ToolCall("write_file", {"file_path": str(path), "content": text})

    def read_call(self, path):
        return ToolCall("read_file", {"file_path": str(path)})

    def edit_call(self, path, old, new):
        return ToolCall(
            "replace", {"file_path": str(path), "instruction": "edit", "old_string": old, "new_string": new}
        )

    def mcp_call(self, tool, arguments):
        return ToolCall(f"mcp_crumbfs_{tool}", arguments)

    def plan_calls(self):
        return [ToolCall("write_todos", {"todos": [{"description": "Backfill", "status": "in_progress"}]})]

    def search_call(self):
        return ToolCall("grep_search", {"pattern": "signing"})

    def subagent_call(self, prompt, _):
        return ToolCall("invoke_agent", {"agent_name": "generalist", "prompt": prompt})


class Opencode(Project):
    host = "opencode"

    def configure(self):
        off = ["AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS"]
        self.env |= {f"OPENCODE_DISABLE_{name}": "1" for name in off} | {"npm_config_offline": "true"}
        options = {"baseURL": f"{self.model.url}/v1", "apiKey": KEY}
        provider = {"npm": "@ai-sdk/openai-compatible", "options": options, "models": {"model": {}}}
        settings = {"share": "disabled", "model": "mock/model", "provider": {"mock": provider}}
        write_json(self.home / ".config/opencode/opencode.json", settings)

    def use_sandbox(self):
        """It has none."""

    def command(self, prompt, flags):
        return ["opencode", "run", *flags, prompt]

    def shell_call(self, command):
        return ToolCall("bash", {"command": command, "description": "run"})

    def write_call(self, path, text):
        return ToolCall("write", {"filePath": str(path), "content": text})

    def read_call(self, path):
        return ToolCall("read", {"filePath": str(path)})

    def edit_call(self, path, old, new):
        return ToolCall("edit", {"filePath": str(path), "oldString": old, "newString": new})

    def mcp_call(self, tool, arguments):
        return ToolCall(f"crumbfs_{tool}", arguments)

    def plan_calls(self):
        return [ToolCall("todowrite", {"todos": [{"content": "Backfill", "status": "in_progress", "priority": "low"}]})]

    def search_call(self):
        return ToolCall("glob", {"pattern": "**/*"})

    def subagent_call(self, prompt, _):
        return ToolCall("task", {"description": "help", "prompt": prompt, "subagent_type": "general"})
