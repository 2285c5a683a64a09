// The page reads well without this script, which adds its age, the refresh, the filter and the tapped day.
const refreshMs = 1000 * Number(document.body.dataset.refresh);
const age = document.getElementById("age"), filter = document.getElementById("filter");
// A saved page is trusted for a quarter of an hour, and a live one until it has missed a refresh.
const trustedMs = refreshMs ? 2.5 * refreshMs : 15 * 60 * 1000;
let madeAt = refreshMs ? Date.now() : Number(document.body.dataset.madeAt);
let title = document.title, failure = "";

function inWords(ms) {
  const minutes = Math.floor(ms / 60000);
  if (minutes < 2) return Math.round(ms / 1000) + " seconds";
  if (minutes < 120) return minutes + " minutes";
  return minutes < 2880 ? Math.floor(minutes / 60) + " hours" : Math.floor(minutes / 1440) + " days";
}

function showAge() {
  const ms = Date.now() - madeAt, outdated = failure !== "" || ms > trustedMs;
  const why = refreshMs ? "It cannot refresh: " + (failure || "no answer has come") : "It is a saved copy, and does not refresh.";
  age.hidden = !outdated;
  patchText(age.firstChild ?? age.appendChild(new Text()), outdated ? "This page is " + inWords(ms) + " old. " + why : "");
  document.body.classList.toggle("outdated", outdated);
  document.title = outdated ? "? " + inWords(ms) + " old · Freshet" : title;
}

// A group matches if one of its layers has all the words of a clause, so that a pasted headline finds what it names.
function applyFilter(page) {
  const clauses = filter.value.toLowerCase().split(/[,:\n]/).map(clause => clause.match(/\S+/g)).filter(Boolean);
  const matches = layer => clauses.some(words => words.every(word => layer.includes(word)));
  const groups = [...page.querySelectorAll(".group")];
  for (const group of groups) group.hidden = clauses.length > 0 && !group.dataset.words.toLowerCase().split("\n").some(matches);
  page.getElementById("no-match").hidden = clauses.length === 0 || groups.some(group => !group.hidden);
}

// tappedDays has a date for each calendar's id.
const tappedDays = new Map();

function showTappedDays(page) {
  for (const [id, date] of tappedDays) {
    const calendar = page.getElementById(id), day = calendar?.querySelector(".day[data-key='" + date + "']");
    if (!day) continue;
    calendar.querySelector("[aria-current]")?.removeAttribute("aria-current");
    day.setAttribute("aria-current", "date");
    calendar.querySelector(".readout").textContent = day.querySelector("title").textContent;
  }
}

const keyOf = node => node.nodeName + " " + (node.id || node.dataset?.key || "");

function isInUse(node) {
  const selection = getSelection();
  return node.contains(document.activeElement) || !selection.isCollapsed && selection.containsNode(node, true);
}

// patch makes a node like another. It changes only what differs, because a node that is replaced or moved loses the focus and the selection.
function patch(node, wanted) {
  if (node.isEqualNode(wanted)) return;
  if (node.nodeType !== Node.ELEMENT_NODE) return patchText(node, wanted.data);
  for (const name of node.getAttributeNames()) if (!wanted.hasAttribute(name)) node.removeAttribute(name);
  for (const {name, value} of wanted.attributes) if (node.getAttribute(name) !== value) node.setAttribute(name, value);

  const children = pair([...node.childNodes], [...wanted.childNodes]).map(([old, child]) => {
    if (old) patch(old, child);
    return old ?? child;
  });
  const kept = new Set(children);
  for (const old of [...node.childNodes]) if (!kept.has(old)) old.remove();
  let place = node.firstChild;
  for (const child of children) {
    if (child !== place && child.parentNode === node && isInUse(child)) {
      while (child.previousSibling !== place) child.previousSibling.remove(); // Those come back in their turn.
      place.remove();
      place = child;
    }
    if (child === place) place = place.nextSibling;
    else node.insertBefore(child, place);
  }
}

// pair gives each wanted node an old one with its key, if any is left. An equal one goes first.
function pair(olds, wanteds) {
  const unpaired = new Map();
  for (const old of olds) unpaired.set(keyOf(old), [...unpaired.get(keyOf(old)) ?? [], old]);
  const take = (wanted, fits) => {
    const candidates = unpaired.get(keyOf(wanted)) ?? [], i = candidates.findIndex(fits);
    return i < 0 ? undefined : candidates.splice(i, 1)[0];
  };
  const equals = wanteds.map(wanted => take(wanted, old => old.isEqualNode(wanted)));
  return wanteds.map((wanted, i) => [equals[i] ?? take(wanted, () => true), wanted]);
}

function patchText(node, text) {
  const old = node.data, most = Math.min(old.length, text.length);
  let start = 0, end = 0;
  while (start < most && old[start] === text[start]) start++;
  while (end < most - start && old.at(-1 - end) === text.at(-1 - end)) end++;
  node.replaceData(start, old.length - start - end, text.slice(start, text.length - end));
}

// What the reader has opened stays open. What they have closed stays so until its state changes.
function show(next) {
  for (const part of next.querySelectorAll("details[id]")) {
    const old = document.getElementById(part.id);
    if (old && (old.open || old.dataset.state === part.dataset.state)) part.open = old.open;
  }
  applyFilter(next);
  showTappedDays(next);
  for (const part of next.querySelectorAll("[data-part]")) patch(document.getElementById(part.id), part);
}

async function refresh() {
  try {
    const answer = await fetch(location.pathname, {cache: "no-store", signal: AbortSignal.timeout(90000)});
    const text = await answer.text();
    if (!answer.ok) throw new Error(text);
    const next = new DOMParser().parseFromString(text, "text/html");
    if (!next.getElementById("verdict")) throw new Error("something else answers at this address.");
    show(next);
    madeAt = Date.now();
    title = next.title;
    failure = "";
  } catch (error) {
    failure = error instanceof TypeError ? "freshet dev does not answer." : error.message;
  }
  showAge();
  setTimeout(refresh, refreshMs);
}

function openTarget() {
  const target = document.getElementById(location.hash.slice(1));
  const group = target?.closest("details");
  if (!group) return;
  group.open = true;
  if (group.hidden) {
    filter.value = "";
    applyFilter(document);
  }
  target.scrollIntoView();
}

document.addEventListener("click", event => {
  if (event.target.closest("a")?.getAttribute("href") === location.hash) openTarget(); // No hashchange follows.
  const day = event.target.closest(".day");
  if (!day) return;
  tappedDays.set(day.closest("figure").id, day.dataset.key);
  showTappedDays(document);
});
filter.addEventListener("input", () => applyFilter(document));
filter.hidden = false;
addEventListener("hashchange", openTarget);
openTarget();
showAge();
setInterval(showAge, 1000);
if (refreshMs) setTimeout(refresh, refreshMs);
