//! The MCP front end: a server on standard input and output.

mod arguments;
mod paging;
mod schema;
mod stdio;
mod tool;
mod tools;

use std::sync::Arc;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde_json::{Map, Value};

use self::tool::{AGENT, Tool};
use self::tools::TOOLS;
use crate::commands::{OnDemand, OpenStore, Runner, text_of};
use crate::model::caller::Channel;
use crate::model::time::Time;
use crate::model::{Error, Kind, Result, text};
use crate::platform::processes::OwnClues;

const MAX_WARNINGS: usize = 5;

struct McpServer {
    store: OnDemand,
    is_lean: bool,
    /// When it started, which with its process id tells it from every other server.
    started: Time,
}

impl McpServer {
    fn runner(&self, agent: Option<&str>, thread: Option<String>) -> Result<Runner> {
        let client =
            format!("{}-{}-{}", std::process::id(), self.started.0, thread.as_deref().unwrap_or_default());
        let runner = self.store.runner(agent)?.through(Channel::Mcp(client));
        Ok(runner.traced_to(&OwnClues { given_id: thread })?.following_session())
    }

    /// The result is the first block, just as it would be with no warning. Each warning is a block after it.
    fn call(&self, tool: &Tool, mut given: Map<String, Value>, thread: Option<String>) -> CallToolResult {
        let _span = tracing::debug_span!("mcp", tool = tool.name).entered();
        let agent = arguments::take(&mut given, AGENT).map(text_of);
        let mut warnings = Vec::new();
        let result = self.runner(agent.as_deref(), thread).and_then(|runner| {
            tool.call(&runner, given, &mut warnings).inspect(|_| warnings.extend(runner.take_warnings()))
        });
        let explain = |error: &Error| {
            format!("{}\nfix: {}", text::shorten(&error.cause, 4000), text::shorten(&error.fix, 4000))
        };
        let more = warnings.len().saturating_sub(MAX_WARNINGS);
        let left_out = (more > 0).then(|| {
            format!("Left out: {}. `crumbfs errors` has the latest.", text::count(more, "more warning"))
        });
        let warnings = warnings
            .iter()
            .take(MAX_WARNINGS)
            .map(|warning| format!("warning: {}", explain(warning)))
            .chain(left_out);
        let blocks = |first: String| [first].into_iter().chain(warnings).map(ContentBlock::text).collect();
        match result {
            Ok(text) => CallToolResult::success(blocks(text)),
            Err(error) => CallToolResult::error(blocks(explain(&error))),
        }
    }
}

struct Handler(Arc<McpServer>);

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("crumbfs", env!("CARGO_PKG_VERSION")))
            .with_instructions(
                "Call context_resume first. \
                 Save task_#N_progress (DONE, NOW, NEXT) with context_set after each step.",
            )
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> std::result::Result<ListToolsResult, ErrorData> {
        let listed = TOOLS.iter().filter(|tool| !self.0.is_lean || tools::LEAN.contains(&tool.name));
        Ok(ListToolsResult::with_all_items(
            listed
                .map(|tool| tool.describe(if self.0.is_lean { tools::unlisted_when_lean(tool) } else { &[] }))
                .collect(),
        ))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> std::result::Result<CallToolResponse, ErrorData> {
        let tool = tools::find(&request.name)
            .ok_or_else(|| ErrorData::invalid_params(format!("there is no tool {}", request.name), None))?;
        let server = Arc::clone(&self.0);
        // Codex serves several sessions from one process, and names the caller's here.
        let thread = context.meta.get("threadId").and_then(Value::as_str).map(str::to_owned);
        let result = tokio::task::spawn_blocking(move || {
            server.call(tool, request.arguments.unwrap_or_default(), thread)
        })
        .await;
        result.map(Into::into).map_err(|error| ErrorData::internal_error(error.to_string(), None))
    }
}

/// Serves until the client goes away. A lean server lists only the everyday tools, and still runs any.
pub fn serve(open: Box<OpenStore>, is_lean: bool) -> Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .map_err(|error| Error::io("start", &error))?;
    let server = Arc::new(McpServer {
        store: OnDemand::new(open),
        is_lean,
        started: Time(jiff::Timestamp::now().as_millisecond()),
    });
    let served = runtime.block_on(async {
        let failed = |why: String| {
            Kind::Unavailable.because(format!("the MCP session failed: {why}"), "run this from an MCP client")
        };
        let (connection, writing) = stdio::connect();
        // `server` is cloned so that it is dropped outside this runtime. A PostgreSQL connection has a runtime of its
        // own, and tokio panics if one is dropped inside another.
        let ended = match Handler(Arc::clone(&server)).serve(connection).await {
            Ok(session) => session.waiting().await.map(drop).map_err(|error| error.to_string()),
            Err(error) => Err(error.to_string()),
        };
        let _ = writing.await;
        ended.map_err(failed)
    });
    // A read of standard input may still be waiting.
    runtime.shutdown_background();
    served
}
