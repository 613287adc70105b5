"""The peer: FastAPI reads each message as JSON and sends a fixed reply."""

import socket
from contextlib import suppress

import uvicorn
from fastapi import FastAPI, WebSocket, WebSocketDisconnect

HORIZONS = [{"ms": ms, "dx": 31.5, "dy": 4.2, "r90": 48.0} for ms in (100, 300, 500)]

app = FastAPI()


@app.websocket("/v1/predict")
async def predict(websocket: WebSocket) -> None:
    await websocket.accept()
    with suppress(WebSocketDisconnect):
        while True:
            sample = await websocket.receive_json()
            await websocket.send_json(
                {"type": "prediction", "t": sample["t"], "horizons": HORIZONS}
            )


if __name__ == "__main__":
    listener = socket.create_server(("127.0.0.1", 0))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    print(f"http://127.0.0.1:{listener.getsockname()[1]}/ predictions are ready", flush=True)
    config = uvicorn.Config(app, ws_per_message_deflate=False, log_level="warning")
    uvicorn.Server(config).run([listener])
