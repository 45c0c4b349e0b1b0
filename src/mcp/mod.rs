//! The way in for MCP clients: a server on standard input and output, with Todo-MCP's tool names.

mod arguments;
mod tools;

use std::sync::Arc;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};

use self::arguments::Arguments;
use self::tools::{Call, TOOLS};
use crate::model::{Error, Kind, Result};
use crate::store::{Actor, Store};

/// Opens the store for one call. The server may start before there is one, and outlive it.
pub type Opener = dyn Fn() -> Result<Store> + Send + Sync;

struct Server {
    open: Box<Opener>,
    store: parking_lot::Mutex<Option<Arc<Store>>>,
    actor: Actor,
}

impl Server {
    fn call(&self, tool: &tools::Tool, arguments: Arguments) -> Result<String> {
        let kept = self.store.lock().clone().filter(|store| store.check_present().is_ok());
        let store = kept.map_or_else(|| (self.open)().map(Arc::new), Ok)?;
        *self.store.lock() = Some(Arc::clone(&store));
        let name = arguments.text("agent").map(|name| crate::model::lease::agent_name(&name)).transpose()?;
        (tool.run)(&Call { store: &store, actor: self.actor.named(name.as_deref()), arguments })
    }
}

struct Handler(Arc<Server>);

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("crumbfs", env!("CARGO_PKG_VERSION")))
            .with_instructions("Call context_resume first. Save task_#N_progress (DONE, NOW, NEXT) with context_set after each step.")
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> std::result::Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(
            TOOLS
                .iter()
                .map(|tool| Tool::new(tool.name, tool.about, arguments::schema(tool.takes)))
                .collect(),
        ))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> std::result::Result<CallToolResponse, ErrorData> {
        let tool = TOOLS.iter().find(|tool| tool.name == request.name);
        let tool = tool
            .ok_or_else(|| ErrorData::invalid_params(format!("there is no tool {}", request.name), None))?;
        let (server, arguments) =
            (Arc::clone(&self.0), Arguments::new(request.arguments.unwrap_or_default()));
        let result = tokio::task::spawn_blocking(move || server.call(tool, arguments)).await;
        Ok(match result.map_err(|error| ErrorData::internal_error(error.to_string(), None))? {
            Ok(said) => CallToolResult::success(vec![ContentBlock::text(said)]),
            Err(error) => CallToolResult::error(vec![ContentBlock::text(format!(
                "{}\nfix: {}",
                error.cause, error.fix
            ))]),
        }
        .into())
    }
}

/// Serves until the client goes away.
pub fn serve(open: Box<Opener>, actor: Actor) -> Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .map_err(|error| Error::io("start", &error))?;
    let server = Arc::new(Server { open, store: parking_lot::Mutex::default(), actor });
    let served = runtime.block_on(async {
        let failed = |why: String| {
            Kind::Unavailable.because(format!("the MCP session failed: {why}"), "run this from an MCP client")
        };
        let session = Handler(Arc::clone(&server))
            .serve(rmcp::transport::stdio())
            .await
            .map_err(|error| failed(error.to_string()))?;
        session.waiting().await.map(drop).map_err(|error| failed(error.to_string()))
    });
    // A read of standard input may still be waiting.
    runtime.shutdown_background();
    served
}
