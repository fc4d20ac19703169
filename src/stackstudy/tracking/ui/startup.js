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

  // A link in the store names a report as an artifact, which any MLflow can show. Here it has a page of its own.
  async function openReport() {
    const artifact = location.hash.match(/\/runs\/(\w+)\/artifacts\/([\w-]+\.html)(\?|$)/);
    const page = artifact && `/reports/${artifact[1]}/${artifact[2]}`;
    if (page && (await fetch(page, { method: "HEAD" })).ok) {
      location.replace(page);
    }
  }

  function arrive() {
    reopenSavedView();
    openReport();
  }

  arrive();
  addEventListener("popstate", arrive);
  // MLflow moves between its pages by these two, which raise no event.
  for (const name of ["pushState", "replaceState"]) {
    const move = history[name].bind(history);
    history[name] = (...details) => {
      move(...details);
      openReport();
    };
  }
})();
