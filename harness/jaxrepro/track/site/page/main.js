// Draw the view that the address names.

const VIEWS = new Map(Object.entries({ bugs: bugsView, upgrade: upgradeView, release: releaseView, timings: timingsView, script: subjectView, graph: graphView }));

// The filters and the chosen releases go along from view to view.
function drawNavigation() {
  const { view, name, values } = currentAddress();
  const link = (target, text) => el("a", { href: addressOf(target, "", name ? {} : values), "aria-current": target === view && "page" }, text);
  replaceContent(byId("views"), link("bugs", "Bugs"), link("upgrade", "Upgrade"), link("release", "Release day"), link("timings", "Timings"), DATA.asv && el("a", { href: "asv/index.html" }, "asv"));
  const unknown = [values.from, values.to, values.jax].filter((version) => version && version !== NO_JAX && !VERSIONS.includes(version));
  replaceContent(byId("notice"), [...new Set(unknown)].map((version) => el("p", {}, `This page has no jax ${version}${Object.hasOwn(DATA.unavailable, version) ? `: ${DATA.unavailable[version]}` : ""}. That choice is left out.`)));
}

function drawFooter() {
  const bugs = SUBJECTS.filter((subject) => subject.kind === "bug").length;
  const machine = (m) => el("p", {}, `Machine ${m.id}: ${m.os} ${m.arch}, ${m.cpu}, ${m.cores} cores, ${m.memory_gb} GB, ${m.gpus.join(", ") || "no GPU"}.`);
  replaceContent(byId("about"),
    el("p", {}, `${plural(bugs, "reproducer")}, ${plural(VERSIONS.length, "release")}, ${plural(DATA.runs, "run")}.`),
    Object.values(DATA.machines).map(machine),
    DATA.outdated > 0 && el("p", {}, `${plural(DATA.outdated, "run")} of earlier versions of these scripts are left out. `, el("code", {}, "jaxrepro show --all"), " prints them."));
}

function showTrouble(error) {
  const retry = el("button", { type: "button", onclick: () => followAddress().catch(showTrouble) }, "Try again");
  replaceContent(byId("view"), heading("This view cannot be shown"), el("p", {}, error.message), retry);
}

async function followAddress({ isFirst = false } = {}) {
  const [hash, address] = [location.hash, currentAddress()];
  drawNavigation();
  const content = await (VIEWS.get(address.view) ?? bugsView)(address);
  if (hash !== location.hash) return;
  replaceContent(byId("view"), content);
  const title = document.querySelector("h1");
  document.title = `${title.textContent} · jaxrepro`;
  if (history.state?.place) return returnToPlace(history.state.place);
  scrollTo(0, 0);
  if (address.view === "script") revealCell(address.values.jax);
  byId("runs")?.scrollIntoView();
  if (!isFirst) (document.querySelector("#runs h2") ?? title).focus({ preventScroll: true });
}

history.scrollRestoration = "manual";
addEventListener("click", ({ target }) => target.closest("a") && notePlace());
addEventListener("popstate", () => followAddress().catch(showTrouble));
drawFooter();
followAddress({ isFirst: true }).catch(showTrouble);
