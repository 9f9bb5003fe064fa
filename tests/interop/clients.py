"""Calls taskflow through other people's clients: clients.py mcp PROGRAM, or clients.py http URL TOKEN."""

import asyncio
import json
import os
import sys
from typing import Any
from urllib.request import Request, urlopen

from jsonschema import Draft202012Validator
from mcp import ClientSession, StdioServerParameters, stdio_client
from openapi_spec_validator import validate
from prometheus_client.parser import text_string_to_metric_families


async def use_mcp(program: str) -> None:
    server = StdioServerParameters(command=program, args=["mcp", "."], env=dict(os.environ))
    async with stdio_client(server) as (read, write), ClientSession(read, write) as session:
        assert (await session.initialize()).server_info.name == "taskflow"

        async def call(tool: str, **arguments: Any) -> Any:
            result = await session.call_tool(tool, arguments)
            assert not result.is_error, result
            return result.structured_content

        tools = (await session.list_tools()).tools
        assert all(tool.description for tool in tools)
        assert "decide_approval" not in [tool.name for tool in tools]
        assert (await call("list_workflows"))["workflows"][0]["args"]["topic"]["default"] == "rates"
        assert (await call("validate_workflow", workflow="brief"))["valid"]
        draft = await call("validate_workflow", text="steps: [{id: a, run: ls, aproval: required}]")
        assert not draft["valid"] and "approval" in draft["files"][0]["problems"][0]["fix"]

        paused = await call("run_workflow", workflow="brief", args={"topic": "oil"})
        assert paused["requiresApproval"]["preview"] == "oil"
        assert (await call("list_approvals"))["approvals"][0]["flowId"] == paused["flowId"]
        assert len((await call("list_flows", status="waiting"))["flows"]) == 1
        flow = await call("get_flow", id=paused["flowId"][:8])
        assert (await call("get_task", id=flow["tasks"][0]["taskId"]))["log"] == "oil\n"
        assert (await call("cancel_flow", id=paused["flowId"]))["status"] == "cancelled"
        assert (await session.call_tool("run_workflow", {"workflow": "../elsewhere.lobster"})).is_error


def use_http(url: str, token: str) -> None:
    def fetch(path: str, body: Any = None) -> str:
        data = None if body is None else json.dumps(body).encode()
        with urlopen(Request(url + path, data, {"Authorization": f"Bearer {token}"})) as response:
            return str(response.read().decode())

    document = json.loads(fetch("/openapi.json"))
    validate(document)

    def call(route: str, subject: str = "", body: Any = None) -> Any:
        """Checks the request and the response against the document."""
        operation = document["paths"][route]["get" if body is None else "post"]
        answer = json.loads(fetch(route.format(id=subject, name=subject), body))
        for described, value in [(operation.get("requestBody"), body), (operation["responses"]["2XX"], answer)]:
            if described:
                schema = described["content"]["application/json"]["schema"]
                Draft202012Validator({**schema, "components": document["components"]}).validate(value)
        return answer

    managed = call("/api/flows", body={"action": "create_flow", "goal": "Report"})["result"]["flow"]["flowId"]
    call("/api/flows", body={"action": "run_task", "flowId": managed, "runtime": "acp", "task": "Collect"})
    paused = call("/tools/invoke", body={"tool": "lobster", "args": {"action": "run", "pipeline": "brief"}})
    for listing in ["workflows", "flows", "tasks", "approvals", "jobs"]:
        assert call(f"/api/{listing}")[listing]
    call("/api/flows/{id}", paused["result"]["details"]["flowId"])
    call("/api/workflows/{name}/runs", "brief", {"args": {"topic": "oil"}})

    samples = [sample for family in text_string_to_metric_families(fetch("/metrics")) for sample in family.samples]
    assert [sample.labels["name"] for sample in samples if sample.name == "taskflow_job_enabled"] == ["brief"]


if __name__ == "__main__":
    if sys.argv[1] == "mcp":
        asyncio.run(use_mcp(sys.argv[2]))
    else:
        use_http(*sys.argv[2:])
