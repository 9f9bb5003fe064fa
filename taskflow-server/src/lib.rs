//! The HTTP API, dashboard and MCP server of taskflow.
