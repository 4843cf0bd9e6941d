// The web-analytics tracker. It sends Segment messages to the collector that served it.
(() => {
  const script = document.currentScript;
  const endpoint = new URL("v1/batch", script.src);
  const STORAGE_KEY = "webAnalytics";
  const MAX_BATCH_BYTES = 30000; // Browsers allow 64 KiB of keepalive requests in flight.
  const MAX_QUEUE_LENGTH = 1000;
  const queue = [];
  let hasConsent = script.dataset.storage !== "none";
  let identity = {};
  let referrer = document.referrer;
  let viewedUrl, landingPage, retryTimer;
  let failureCount = 0;
  let messageCount = 0;

  const formatHex = (number) => number.toString(16).padStart(8, 0);
  const createId = () => Array.from(crypto.getRandomValues(new Uint32Array(4)), formatHex).join("");

  // Storage can be blocked or full. The identity then lasts until the page is closed.
  const useStorage = (action) => {
    try {
      if (hasConsent) action(localStorage);
    } catch {}
  };

  const setIdentity = (value) => {
    identity = value;
    useStorage((storage) => storage.setItem(STORAGE_KEY, JSON.stringify(value)));
  };

  // It needs no consent: an earlier page may have stored ids.
  const deleteIdentity = () => {
    identity = {};
    try {
      localStorage.removeItem(STORAGE_KEY);
    } catch {}
  };

  // Another tab may have signed in or out.
  const getIdentity = () => {
    useStorage((storage) => (identity = JSON.parse(storage.getItem(STORAGE_KEY)) || identity));
    if (hasConsent && !identity.anonymousId) setIdentity({ ...identity, anonymousId: createId() });
    return identity;
  };

  const sendBatch = async (messages, keepalive) => {
    const envelope = JSON.stringify({ writeKey: script.dataset.writeKey, sentAt: new Date() });
    const body = `{"batch":[${messages}],${envelope.slice(1)}`;
    const response = await fetch(endpoint, { method: "POST", body, keepalive, credentials: "omit" })
      .catch(() => ({ status: 503 }));
    const { status } = response;
    if (status === 408 || status === 429 || status >= 500) {
      queue.unshift(...messages);
      retryTimer ||= setTimeout(flushQueue, Math.min(2 ** failureCount++, 60) * (1 + Math.random()) * 1000);
    } else {
      failureCount = 0;
      if (status >= 400) console.warn("web-analytics:", await response.text());
    }
  };

  const flushQueue = () => {
    retryTimer = clearTimeout(retryTimer);
    const getSize = (message) => new Blob([message]).size;
    while (queue.length) {
      const messages = [queue.shift()];
      let size = getSize(messages[0]);
      while (queue.length && size + getSize(queue[0]) <= MAX_BATCH_BYTES) {
        size += getSize(queue[0]);
        messages.push(queue.shift());
      }
      sendBatch(messages, size <= MAX_BATCH_BYTES);
    }
  };

  // OAuth returns credentials in the fragment.
  const removeTokens = (url) => url.replace(/#(?![!/]).*token=.*/, "");
  const getPage = () => ({ url: removeTokens(location.href), referrer: removeTokens(referrer), title: document.title });

  const enqueueMessage = (type, fields, page = getPage()) => {
    if (queue.length >= MAX_QUEUE_LENGTH) return;
    queue.push(JSON.stringify({
      type,
      ...fields,
      ...getIdentity(),
      messageId: formatHex(messageCount++) + createId(), // Ids order the events of one millisecond.
      timestamp: new Date(),
      context: {
        library: { name: "web-analytics.js" },
        page,
        userAgent: navigator.userAgent,
        locale: navigator.language,
      },
    }));
    // A microtask runs before the page can unload, and keepalive then completes the request.
    queueMicrotask(() => (retryTimer && !document.hidden) || flushQueue());
  };

  const trackPageView = () => {
    referrer = viewedUrl || referrer;
    viewedUrl = location.href;
    landingPage ||= getPage();
    enqueueMessage("page");
  };

  // A fragment is a page only if it is a route, and replaceState that changes only the query is not.
  const trackNavigation = (includesQuery) => {
    const getRoute = (url) => url.pathname + (includesQuery ? url.search : "") + (/^#[!/]/.test(url.hash) ? url.hash : "");
    if (getRoute(location) !== getRoute(new URL(viewedUrl))) trackPageView();
    viewedUrl = location.href;
  };

  const api = {
    track: (event, properties) => enqueueMessage("track", { event, properties }),
    identify(userId, traits) {
      if (userId != null) setIdentity({ ...getIdentity(), userId: String(userId) });
      enqueueMessage("identify", { traits });
    },
    reset: () => (hasConsent ? setIdentity({}) : deleteIdentity()),
    setConsent(isGranted) {
      if (!isGranted) deleteIdentity();
      const isNewVisitor = isGranted && !hasConsent && viewedUrl;
      const { userId } = identity;
      hasConsent = isGranted;
      if (userId) setIdentity({ ...getIdentity(), userId });
      // The page view had no id, so this event gives the session its landing page and source.
      if (isNewVisitor) enqueueMessage("track", { event: "Consent Granted" }, landingPage);
    },
    push(call) {
      try {
        api[call[0]](...call.slice(1));
      } catch (error) {
        console.warn("web-analytics: invalid call", call, error);
      }
    },
  };

  const startTracking = () => {
    const pendingCalls = window.webAnalytics;
    if (!Array.isArray(pendingCalls)) return; // The page has the tag twice.
    window.webAnalytics = api;
    const isConsentCall = (call) => call?.[0] === "setConsent";
    pendingCalls.filter(isConsentCall).forEach(api.push);
    trackPageView();
    pendingCalls.filter((call) => !isConsentCall(call)).forEach(api.push);
    for (const method of ["pushState", "replaceState"]) {
      const original = history[method];
      history[method] = function (...parameters) {
        original.apply(this, parameters);
        trackNavigation(method === "pushState");
      };
    }
    addEventListener("popstate", () => trackNavigation(true));
    window.navigation?.addEventListener("currententrychange", (event) => trackNavigation(event.navigationType !== "replace"));
    // Another tab has deleted the ids.
    addEventListener("storage", ({ key, newValue }) => key === STORAGE_KEY && !newValue && api.setConsent(false));
    addEventListener("pageshow", (event) => event.persisted && trackPageView());
    addEventListener("pagehide", flushQueue);
    addEventListener("visibilitychange", flushQueue);
  };

  window.webAnalytics ||= [];
  if (document.prerendering) document.addEventListener("prerenderingchange", startTracking);
  else startTracking();
})();
