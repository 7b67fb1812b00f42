// The chat page. It resumes by cursor and resends by clientMessageId, so a dropped link loses and doubles nothing.

const [turns, form, link, phase, trouble, earlier] = ["turns", "ask", "link", "phase", "trouble", "earlier"].map((id) =>
  document.getElementById(id),
);
const shown = new Set(); // the ids of stored messages
const underWay = new Map(); // a question's id -> the turn that its answer will take
const settled = new Set(); // the ids of questions that have an answer
const unconfirmed = new Map(); // clientMessageId -> what was sent
let cursor = 0;
let page = 0;

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

const prose = (tag, text) => Object.assign(element(tag, "prose", text), { dir: "auto" });
const disclosure = (title, content) => element("details", "citation", element("summary", "", element("bdi", "", title)), content);

function answerTurn(text, plan) {
  const { citations, provenance, ...rest } = plan ?? {};
  const turn = element("div", "turn agent", prose("p", text));
  for (const source of Array.isArray(citations) ? citations : []) {
    turn.append(disclosure(`Source: ${source?.heading || source?.title}`, prose("blockquote", source?.text ?? "")));
  }
  if (Object.keys(rest).length) turn.append(disclosure("Plan", element("pre", "", JSON.stringify(rest, null, 2))));
  if (provenance?.id) {
    const href = `/console/provenance/records/${encodeURIComponent(provenance.id)}`;
    const record = Object.assign(element("a", "", "Provenance"), { href });
    turn.append(element("p", "quiet", `${provenance.provider}/${provenance.model} · `, record));
  }
  return turn;
}

function show(turn, replacing) {
  document.getElementById("welcome").hidden = true;
  if (replacing) replacing.replaceWith(turn);
  else turns.append(turn);
  turns.scrollTop = turns.scrollHeight;
  return turn;
}

function awaiting(messageId) {
  if (!underWay.has(messageId)) underWay.set(messageId, show(element("div", "turn agent unsure", prose("p", "Thinking…"))));
  return underWay.get(messageId);
}

function settle(messageId, turn) {
  show(turn, underWay.get(messageId));
  underWay.delete(messageId);
  settled.add(messageId);
}

function showPhase(details) {
  phase.hidden = !details?.phase;
  phase.textContent = `Phase: ${details?.phase}${details?.isComplete ? "" : "…"}`;
}

function showLink(text, tone) {
  Object.assign(link, { textContent: text, className: `badge ${tone}` });
}

function showTrouble(text) {
  Object.assign(trouble, { textContent: text, hidden: !text });
}

async function credentials() {
  const body = new URLSearchParams({ form_token: document.body.dataset.formToken });
  const response = await fetch("/console/chat/token", { method: "POST", body });
  if (response.status === 401) location.reload();
  return response.json();
}

async function loadEarlier() {
  const { projectId, token } = await credentials();
  const headers = { Authorization: `Bearer ${token}` };
  const { data, meta, error } = await (await fetch(`/api/v1/agents/${projectId}/history?page=${++page}`, { headers })).json();
  if (error) return showTrouble(error.detail);
  for (const { messageId, role, content, metadata } of data.filter(({ messageId }) => !shown.has(messageId))) {
    shown.add(messageId);
    earlier.after(role === "USER" ? element("div", "turn user", prose("p", content)) : answerTurn(content, metadata?.plan));
    document.getElementById("welcome").hidden = true;
  }
  earlier.hidden = meta.page * meta.limit >= meta.total;
  if (page > 1) return;
  cursor = data[0]?.messageId ?? 0;
  showPhase(data.find(({ role }) => role !== "USER")?.metadata);
  turns.scrollTop = turns.scrollHeight;
}

const socket = io("/agent-chat", {
  autoConnect: false,
  reconnectionDelayMax: 3000,
  auth: (done) => credentials().then((given) => done({ ...given, after: cursor }), () => socket.io.engine.close()),
});

function transmit(clientMessageId, { content, turn }) {
  socket.emit("sendMessage", { content, clientMessageId }, (sent) => {
    if (!Number.isInteger(sent?.messageId) || !unconfirmed.delete(clientMessageId)) return;
    turn.classList.remove("unsure");
    shown.add(sent.messageId);
    if (!settled.has(sent.messageId)) awaiting(sent.messageId);
  });
}

function ask(content) {
  if (!content.trim()) return;
  showTrouble("");
  const clientMessageId = crypto.getRandomValues(new Uint32Array(4)).join("-");
  unconfirmed.set(clientMessageId, { content, turn: show(element("div", "turn user unsure", prose("p", content))) });
  if (socket.connected) transmit(clientMessageId, unconfirmed.get(clientMessageId));
}

socket.on("connect", () => {
  showLink("Connected", "good");
  for (const [id, message] of unconfirmed) transmit(id, message);
});
socket.on("disconnect", (reason) => {
  showLink("Reconnecting", "wait");
  // Pieces that were missed are not sent again, so what is shown of an answer under way may have a gap.
  for (const turn of underWay.values()) delete turn.dataset.begun;
  // The server ends a socket when its token expires, and the client library does not come back from that.
  if (reason === "io server disconnect") setTimeout(() => socket.connect(), 2000);
});
socket.on("messageDelta", ({ messageId, text }) => {
  if (settled.has(messageId)) return;
  const turn = awaiting(messageId);
  if (!turn.dataset.begun) turn.firstChild.replaceChildren();
  turn.dataset.begun = "true";
  turn.firstChild.append(text);
  turns.scrollTop = turns.scrollHeight;
});
socket.on("message", (message) => {
  if (shown.has(message.cursor)) return;
  shown.add(message.cursor);
  cursor = Math.max(cursor, message.cursor);
  settle(message.messageId, answerTurn(message.response, message.plan));
  showPhase(message);
});
socket.on("messageFailed", ({ messageId, code }) => {
  settle(messageId, element("div", "turn agent failed", prose("p", `No answer will come to this (${code}). Please ask again.`)));
});
socket.on("exception", ({ code, message, clientMessageId }) => {
  if (code.includes("TOKEN_EXPIR")) return;
  showTrouble(message);
  unconfirmed.get(clientMessageId)?.turn.classList.add("failed");
  unconfirmed.delete(clientMessageId);
});

form.addEventListener("submit", (event) => {
  event.preventDefault();
  ask(form.elements.content.value);
  form.reset();
});
form.elements.content.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  event.stopPropagation();
  form.requestSubmit();
});
earlier.addEventListener("click", loadEarlier);
for (const button of document.querySelectorAll("[data-asks]")) button.addEventListener("click", () => ask(button.textContent));

await loadEarlier();
socket.connect();
