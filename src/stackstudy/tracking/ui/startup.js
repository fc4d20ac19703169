// Runs in MLflow's front page, before MLflow's own script. It relies on that script's ways, so browser tests guard it.
(() => {
  // Left alone, MLflow turns to its GenAI pages when a run is opened, and gives a quarter of the width to its assistant.
  localStorage.setItem("mlflow.workflowType_v1", '"machine_learning"');
  localStorage.setItem("mlflow.assistant.fab.autoOpenedOnFirstLoad_v1", "true");

  // MLflow writes a saved view's filter and order into the address, and ignores the view, columns and all, in an
  // address that has them.
  function reopenSavedView() {
    const [route, query] = location.hash.split("?");
    const kept = [...new URLSearchParams(query)].filter(([key]) => ["workflowType", "viewStateShareKey"].includes(key));
    if (kept.some(([key]) => key === "viewStateShareKey")) {
      history.replaceState(history.state, "", `${route}?${new URLSearchParams(kept)}`);
    }
  }

  // The store's links name a report as an artifact, which any MLflow can show. Here it has a page of its own.
  async function openReport(clickedName) {
    const [, run, linkedName] = location.hash.match(/\/runs\/(\w+)\/artifacts\/?([^?]*)/) ?? [];
    const name = clickedName ?? linkedName;
    const page = `/reports/${run}/${name}`;
    if (run && /^[\w-]+\.html$/.test(name) && (await fetch(page, { method: "HEAD" })).ok) {
      location[clickedName ? "assign" : "replace"](page);
    }
  }

  function arrive() {
    reopenSavedView();
    openReport();
  }

  arrive();
  addEventListener("popstate", arrive);
  // Choosing a file in the list of artifacts leaves the address as it is.
  addEventListener("click", ({ target }) => openReport(target.textContent.trim()), { capture: true });
})();
