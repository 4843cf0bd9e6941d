// Every page works without this script. It replaces a page in place, so that the scroll position and
// the focus stay, searches while the user types, and follows each publishing.

const POLL_INTERVAL_MS = 3000;
const SEARCH_DELAY_MS = 200;

const statusRegion = document.createElement("div");
statusRegion.className = "status";
statusRegion.role = "status";
document.body.append(statusRegion);

let displayedUrl = new URL(location.href);
let pendingRequest = null;
let searchTimer;

const getVersionTag = (page = document) => page.querySelector('meta[name="made-from"]');

function showStatus(text, isVisible = false) {
  statusRegion.textContent = text;
  statusRegion.classList.toggle("visible", isVisible);
}

// Return a function that restores the view after the page's content is replaced.
function captureView() {
  const focused = document.activeElement;
  const container = focused.closest("section[id], .toolbar");
  const top = container?.getBoundingClientRect().top;
  const isAnchored = container?.matches("section") && top < innerHeight && top > -container.offsetHeight;
  const scrollTop = scrollY;
  const openIds = [...document.querySelectorAll("details[id][open]:not(.range)")].map(({ id }) => id);
  return () => {
    for (const id of openIds) document.getElementById(id)?.setAttribute("open", "");
    const newContainer = container && document.getElementById(container.id);
    const rows = [...(newContainer?.querySelectorAll("[data-row]") ?? [])];
    const candidates = [
      document.getElementById(focused.id),
      ...rows.filter(({ dataset }) => dataset.row === focused.dataset.row),
      focused.closest(".range") && document.getElementById("range-summary"),
      focused.matches("summary") && document.getElementById(focused.parentElement.id)?.firstElementChild,
      newContainer,
    ];
    const target = candidates.find((element) => element && element.checkVisibility());
    if (target && target === newContainer) target.tabIndex = -1;
    target?.focus({ preventScroll: true });
    // The sections above can change their height, so keep the section that was used in place.
    scrollTo(0, isAnchored && newContainer ? scrollY + newContainer.getBoundingClientRect().top - top : scrollTop);
  };
}

// Show the page at the current URL. With `targetId`, replace only that element.
async function loadPage({ targetId, scrollTop, isQuiet } = {}) {
  pendingRequest?.abort();
  const request = (pendingRequest = new AbortController());
  const url = new URL(location.href);
  const main = document.querySelector("main");
  main.ariaBusy = isQuiet ? null : "true";
  try {
    const response = await fetch(url, { signal: request.signal, headers: { Accept: "text/html" } });
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    if (!page.querySelector("main")) return location.reload();
    const restoreView = captureView();
    const target = targetId && page.getElementById(targetId);
    if (target) {
      document.getElementById(targetId).replaceWith(target);
      document.getElementById("toolbar").replaceWith(page.getElementById("toolbar"));
    } else {
      main.replaceWith(page.querySelector("main"));
      getVersionTag().content = getVersionTag(page).content;
      document.title = page.title;
    }
    restoreView();
    if (scrollTop !== undefined) scrollTo(0, scrollTop);
    displayedUrl = url;
    applyMetric(); // It can have changed while the page was loading.
    showStatus(isQuiet && !target ? "" : `Showing ${document.querySelector(target ? ".count span" : "h2")?.textContent}`);
  } catch (error) {
    if (error.name === "AbortError") return;
    getVersionTag().content = "unknown"; // The next successful poll then loads the page.
    showStatus("The server does not answer. Retrying…", true);
  } finally {
    if (pendingRequest === request) {
      pendingRequest = null;
      main.ariaBusy = null;
    }
  }
}

function navigate(url) {
  const isNewPage = url.pathname !== location.pathname || url.searchParams.has("page") || url.searchParams.has("id");
  history.replaceState({ scrollTop: scrollY }, "");
  if (url.href !== location.href) history.pushState(null, "", url);
  loadPage({ scrollTop: isNewPage ? 0 : undefined });
}

function getFormUrl(form) {
  const url = new URL(form.action);
  url.search = new URLSearchParams([...new FormData(form)].filter(([, value]) => value));
  return url;
}

// CSS shows the checked metric, so changing it needs no request. Carry it into every link and form.
function applyMetric() {
  const metric = new URLSearchParams(location.search).get("metric");
  const input = document.getElementById(`metric-${metric}`);
  if (!input) return;
  input.checked = true;
  for (const link of document.querySelectorAll('a[href*="?"]')) {
    const url = new URL(link.href);
    url.searchParams.set("metric", metric);
    link.href = url;
  }
  const form = document.querySelector(".range form");
  form.elements.metric?.remove();
  form.append(Object.assign(document.createElement("input"), { type: "hidden", name: "metric", value: metric }));
}

async function pollVersion() {
  const isEditing = document.querySelector(".range[open], #person-id:focus:not(:placeholder-shown)");
  if (!document.hidden && !pendingRequest && !isEditing && getVersionTag().content) {
    const response = await fetch("/api/version").catch(() => null);
    const isOutdated = response?.ok && (await response.json()).version !== getVersionTag().content;
    if (isOutdated && !pendingRequest) await loadPage({ isQuiet: true });
  }
  setTimeout(pollVersion, POLL_INTERVAL_MS);
}

document.addEventListener("click", (event) => {
  if (!event.target.closest(".range")) document.querySelector(".range")?.removeAttribute("open");
  const link = event.target.closest('a[href]:not([download], [href^="#"])');
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  link.focus({ preventScroll: true }); // Safari does not focus a clicked link.
  navigate(new URL(link.href));
});

document.addEventListener("submit", (event) => {
  if (event.target.method !== "get") return;
  event.preventDefault();
  clearTimeout(searchTimer);
  navigate(getFormUrl(event.target));
});

document.addEventListener("input", ({ target: { form, name, value } }) => {
  if (name === "metric") {
    const url = new URL(location.href);
    url.searchParams.set("metric", value);
    history.replaceState(history.state, "", (displayedUrl = url));
    applyMetric();
  } else if (form?.dataset.target) {
    clearTimeout(searchTimer);
    searchTimer = setTimeout(() => {
      if (!form.isConnected) return;
      history.replaceState(null, "", getFormUrl(form));
      loadPage({ targetId: form.dataset.target, isQuiet: true });
    }, SEARCH_DELAY_MS);
  }
});

document.addEventListener("keydown", ({ key }) => {
  if (key !== "Escape" || !document.querySelector(".range[open]")) return;
  document.querySelector(".range").open = false;
  document.getElementById("range-summary").focus({ preventScroll: true });
});

addEventListener("popstate", ({ state }) => {
  const isDisplayed = location.pathname === displayedUrl.pathname && location.search === displayedUrl.search;
  if (pendingRequest || !isDisplayed) loadPage({ scrollTop: state?.scrollTop });
});

setTimeout(pollVersion, POLL_INTERVAL_MS);
