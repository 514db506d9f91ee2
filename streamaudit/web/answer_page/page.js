const COIN_SIDES = 2 ** 48;
const REFUSALS = {
  400: "This link is not complete. Please open it again from the message that you received.",
  403: "This link is not valid. Please open it again from the message that you received.",
  409: "This question has been answered. Thank you.",
  410: "This question has expired. You need do nothing more.",
};

/** The token says how many of the coin's sides reverse the answer. */
export function flippingSides(token) {
  return parseInt(token.slice(24, 36), 16);
}

export function randomize(answer, sides) {
  const side = crypto.getRandomValues(new Uint8Array(6)).reduce((sum, byte) => sum * 256 + byte, 0);
  const reversed = side < sides;
  return answer !== reversed;
}

const token = location.hash.slice(1);
const element = (id) => document.getElementById(id);

function say(words) {
  element("asking").hidden = true;
  element("status").textContent = words;
  element("status").focus();
}

/** A retry sends the same body. A second flip would tell more of the true answer. */
async function post(path, body, onSuccess) {
  element("retry").hidden = true;
  const request = {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    credentials: "omit",
    body: JSON.stringify(body),
  };
  const response = await fetch(path, request).catch(() => null);
  if (response?.ok) return onSuccess(response);
  if (response?.status in REFUSALS) return say(REFUSALS[response.status]);
  say("The hospital's server did not answer.");
  element("retry").onclick = () => post(path, body, onSuccess);
  element("retry").hidden = false;
}

function send(answer) {
  say("Sending…");
  const noisy = randomize(answer, flippingSides(token));
  post("answer", { token, noisy }, () => say("Thank you. You can close this page."));
}

async function ask(response) {
  const chance = flippingSides(token) / COIN_SIDES;
  element("question").textContent = (await response.json()).text;
  element("odds").textContent =
    chance >= 0.015
      ? `About ${Math.round(100 * chance)} times in 100`
      : `Only about once in ${Math.round(1 / chance).toLocaleString("en")} times`;
  element("yes").onclick = () => send(true);
  element("no").onclick = () => send(false);
  element("status").textContent = "";
  element("asking").hidden = false;
}

addEventListener("hashchange", () => location.reload());
post("answer/question", { token }, ask);
