# shellcheck shell=bash
# What a `meanwhile` comment of the manual may call. Each plays Claude Code in the session `$AGENT`, and prints what is said.
AGENT=claude-1

# agent_hook EVENT [FIELDS]
agent_hook() {
    printf '{"session_id": "%s", "cwd": "%s"%s}' "$AGENT" "$PWD" "${2:+, $2}" | agent-ops hook claude "$1" | python3 -c '
import json, sys
reply = json.loads(sys.stdin.read() or "{}")
inner = reply.get("hookSpecificOutput", {})
said = inner.get("permissionDecisionReason") or inner.get("additionalContext") or reply.get("reason") or reply.get("systemMessage")
if said:
    print(said)'
}

bash_call() {
    python3 -c 'import json, sys; print(json.dumps({"tool_name": "Bash", "tool_input": {"command": sys.argv[1]}})[1:-1])' "$1"
}

agent_starts() {
    agent_hook SessionStart
    agent_hook UserPromptSubmit "\"prompt\": \"${1:-Go}\""
}

# The command is only judged.
agent_tries() { agent_hook PreToolUse "$(bash_call "$1")"; }

agent_runs() {
    agent_tries "$1"
    AGENT_OPS_SESSION_ID=$AGENT bash -c "$1"
    agent_hook PostToolUse "$(bash_call "$1")"
}

# The edit is only judged.
agent_edits() { agent_hook PreToolUse "\"tool_name\": \"Edit\", \"tool_input\": {\"file_path\": \"$PWD/$1\"}"; }

agent_stops() { agent_hook Stop; }
