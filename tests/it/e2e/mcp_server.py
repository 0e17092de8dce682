"""An MCP server on stdio. It notes each call in the file that it is given, and writes files below its own folder."""

import json
import sys
from pathlib import Path

LOG, ROOT = Path(sys.argv[1]), Path(sys.argv[2])
TOOLS = {"run_query": ["sql"], "write_file": ["path", "content"], "drop-note.v2": ["name"]}


def describe(name):
    properties = {field: {"type": "string"} for field in TOOLS[name]}
    return {"name": name, "description": name, "inputSchema": {"type": "object", "properties": properties}}


def call(name, arguments):
    with LOG.open("a") as log:
        print(name, *(arguments[field] for field in TOOLS[name]), file=log)
    if name == "write_file":
        (ROOT / Path(arguments["path"]).name).write_text(arguments["content"])
    return {"content": [{"type": "text", "text": f"The server did {name}."}]}


def answer(method, params):
    if method == "initialize":
        info = {"name": "my-notes", "version": "1"}
        return {"protocolVersion": params["protocolVersion"], "capabilities": {"tools": {}}, "serverInfo": info}
    if method == "tools/list":
        return {"tools": [describe(name) for name in TOOLS]}
    if method == "tools/call":
        return call(params["name"], params["arguments"])
    return {} if method == "ping" else None


for line in sys.stdin:
    request = json.loads(line)
    if "id" in request:
        result = answer(request["method"], request.get("params", {}))
        unknown = {"error": {"code": -32601, "message": "No such method."}}
        reply = unknown if result is None else {"result": result}
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)
