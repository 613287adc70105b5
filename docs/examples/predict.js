// node predict.js http://127.0.0.1:8000 (Node 22). In a browser, only these two lines differ.
const service = process.argv[2];
const token = process.env.FORESLIDE_TOKEN;

/** @param {string} text */
const base64url = (text) => btoa(text).replace(/\+/g, "-").replace(/\//g, "_").replace(/=/g, "");
const protocols = token ? ["foreslide", `foreslide.token.${base64url(token)}`] : [];
const socket = new WebSocket(`${service.replace(/^http/, "ws")}/v1/predict`, protocols);

const xs = [100, 104, 130, 190, 270];
let tick = 0;
const send = () =>
  socket.send(JSON.stringify({ type: "sample", t: 100 * tick, x: xs[tick], y: 360 }));

socket.onopen = send;
socket.onerror = () => console.error("The service is down, or refused us.");
socket.onmessage = ({ data }) => {
  const reply = JSON.parse(data);
  if (reply.type === "error") throw new Error(reply.message);
  const { dx, r90 } = reply.horizons[0];
  console.log(`at ${xs[tick]}, next ${(xs[tick] + dx).toFixed(0)} within ${r90.toFixed(0)}`);
  if (++tick < xs.length) send();
  else socket.close();
};
