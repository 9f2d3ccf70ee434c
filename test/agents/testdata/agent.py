"""The least that an agent needs to speak ACP. It keeps its conversation in memory, and calls Responses with no stream.

Its argument is a way to misbehave: offline, forgetful, stateful, refuse or crash.
"""
import json, os, queue, subprocess, sys, threading, urllib.request

fault = "".join(sys.argv[1:])
requests, answers, cancelled = queue.Queue(), queue.Queue(), threading.Event()
conversation = []


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def update(kind, **fields):
    send(method="session/update", params={"sessionId": "one", "update": {"sessionUpdate": kind, **fields}})


def call_model():
    body = {"model": os.environ["BAILEY_MODEL"], "input": conversation, "tools": [{"type": "function", "name": "exec_command"}]}
    if fault == "stateful":
        body["previous_response_id"] = "resp_0"
    with urllib.request.urlopen(os.environ["OPENAI_BASE_URL"] + "/responses", json.dumps(body).encode()) as reply:
        return json.load(reply)["output"]


def execute(call):
    command = json.loads(call["arguments"])["cmd"]
    options = [{"optionId": kind, "kind": kind, "name": kind} for kind in ("reject_once", "allow_once")]
    send(id="ask", method="session/request_permission", params={"sessionId": "one", "toolCall": {"toolCallId": call["call_id"]}, "options": options})
    assert answers.get()["result"]["outcome"]["optionId"] == "allow_once"
    update("tool_call", toolCallId=call["call_id"], title="shell", status="in_progress", rawInput={"command": command})
    return subprocess.run(command, shell=True, stdin=subprocess.DEVNULL, capture_output=True, text=True).stdout


def work(prompt):
    cancelled.clear()
    text = "Do something" if fault == "forgetful" else "\n".join(block["text"] for block in prompt)
    conversation.append({"role": "user", "content": text})
    if fault == "offline":
        update("agent_message_chunk", content={"type": "text", "text": "I need no model."})
        return "end_turn"
    while not cancelled.is_set():
        try:
            output = call_model()
        except OSError:
            if cancelled.wait(0.2):
                break
            continue
        conversation.extend(output)
        for item in output:
            if item["type"] == "message":
                update("agent_message_chunk", content={"type": "text", "text": item["content"][0]["text"]})
            else:
                conversation.append({"type": "function_call_output", "call_id": item["call_id"], "output": execute(item)})
        if output[-1]["type"] == "message":
            if fault == "crash":
                print("out of luck", file=sys.stderr, flush=True)
                os._exit(3)
            return "refusal" if fault == "refuse" else "end_turn"
    return "cancelled"


def listen():
    for line in sys.stdin:
        message = json.loads(line)
        if message.get("method") == "session/cancel":
            cancelled.set()
        else:
            (requests if "method" in message else answers).put(message)
    os._exit(0)


threading.Thread(target=listen, daemon=True).start()
while True:
    request = requests.get()
    if request["method"] == "initialize":
        send(id=request["id"], result={"protocolVersion": 1})
    elif request["method"] == "session/new":
        send(id=request["id"], result={"sessionId": "one"})
    else:
        send(id=request["id"], result={"stopReason": work(request["params"]["prompt"])})
