// The page's behaviour. Users' text only ever enters the page as text nodes or attribute values.

const { look, classes, targets } = JSON.parse(document.getElementById("content").textContent);
const PAGE = 20; // rows of the table at a time
const byId = (id) => document.getElementById(id);
const collator = new Intl.Collator("en", { numeric: true });
const view = { rows: [], page: 0, column: null, descending: false, members: null, target: null };

const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
const percent = (share) => `${share < 1 ? Math.min(99, Math.round(100 * share)) : 100}%`;
const featureNames = (features) => features.map(([name]) => name).join(", ");
const className = (target) => classes[target.group].name;
const holding = (group) => group.filter((target) => target.ok).length;

function value(target, number) {
  if (number === null) return "n/a";
  return target.regression ? String(Number(number.toPrecision(4))) : number.toFixed(2);
}

function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

function cell(text, style = "") {
  return make("td", { className: style, title: text }, text);
}

// A table row that is chosen by a click, by Enter, or by moving onto it with the arrow keys.
function row(cells, current, choose) {
  const element = make("tr", { tabIndex: 0, ariaCurrent: String(current) }, ...cells);
  element.onclick = () => {
    for (const other of element.parentElement.children) other.ariaCurrent = String(other === element);
    choose();
  };
  element.onkeydown = (event) => {
    const moves = { Enter: element, ArrowUp: element.previousSibling, ArrowDown: element.nextSibling };
    if (!moves[event.key]) return;
    event.preventDefault();
    moves[event.key].focus();
    moves[event.key].click();
  };
  return element;
}

function showKey(element, scenes, scale) {
  const entry = (name, mark, background = "") =>
    make("span", {}, make("i", { className: mark, style: `background: ${background}` }), name);
  const entries = [make("span", {}, `${scale} 0`, entry("1", "scale", `linear-gradient(to right, ${look.scores})`))];
  if (scenes.some((scene) => scene.anchors.length)) entries.push(entry("target", "target"));
  if (scenes.some((scene) => scene.anchors.length === 2)) entries.push(entry("explained link", "link"));
  if (scenes.some((scene) => scene.against)) entries.push(entry("speaks against", "against"));
  const present = new Set(scenes.flatMap((scene) => scene.kinds ?? [0]));
  scenes[0]?.kindNames?.forEach((name, kind) => {
    const { shape, rim } = kindLook(look, kind);
    if (present.has(kind)) entries.push(entry(name, shape, rim));
  });
  element.replaceChildren(...(scenes.length ? entries : []));
}

// Classes and prototypes

let prototypeGraphs = [];

function showClasses() {
  const rows = classes.map((c, i) => {
    const own = targets.filter((target) => target.group === i);
    const numbers = [own.length.toLocaleString("en"), percent(holding(own) / own.length)];
    byId("class-filter").append(make("option", { value: i }, c.name));
    return row([cell(c.name), ...numbers.map((number) => cell(number, "number"))], i === 0, () => showPrototypes(c));
  });
  byId("classes").tBodies[0].replaceChildren(...rows);
  showPrototypes(classes[0]);
}

function showPrototypes(c) {
  byId("prototypes-title").textContent = `Prototypes of ${targets[0].regression ? "output" : "class"} ${c.name}`;
  byId("class-note").textContent = c.prototypes.length
    ? "What groups of its explanations have in common. Choose one to list its members." +
      (c.features.length ? ` Features that matter: ${featureNames(c.features)}.` : "")
    : "This report has none for it.";
  const cards = c.prototypes.map((p, i) =>
    make(
      "button",
      {
        className: "prototype",
        disabled: !p.members.length,
        onclick: () => showMembers(p, `${c.name}, prototype ${i + 1}`),
      },
      make("div", {}, make("b", {}, percent(p.coverage)), ` · ${count(p.count, "target")}`),
      make("div", { className: "picture" }),
      make("div", { className: "note" }, p.caption),
    ),
  );
  for (const graph of prototypeGraphs) graph.cy.destroy();
  byId("prototypes").replaceChildren(...cards);
  prototypeGraphs = cards.map((card, i) => {
    const graph = new Graph(card.querySelector(".picture"), look, { maxZoom: 0.55 });
    graph.show(c.prototypes[i].scene, Infinity);
    return graph;
  });
  showKey(
    byId("prototype-key"),
    c.prototypes.map((p) => p.scene),
    "share of members",
  );
}

function showMembers(prototype, name) {
  view.members = prototype && prototype.members.map((i) => targets[i]);
  Object.assign(byId("member-filter"), { hidden: !prototype, textContent: `${shorten(name, 48)} ×` });
  byId("search").value = byId("class-filter").value = "";
  filterRows();
  if (prototype) byId("browser").scrollIntoView({ behavior: "smooth", block: "nearest" });
}

// The table of targets

const checkColumn = (title, field) => ({
  title,
  key: (t) => t[field],
  text: (t) => value(t, t[field]),
  style: "number",
});
const COLUMNS = [
  { title: "Target", key: (t) => t.name },
  { title: "Class", key: className },
  { title: "Edges", key: (t) => t.size, style: "number" },
  checkColumn("Full", "full"),
  checkColumn("Alone", "kept"),
  checkColumn("Without", "removed"),
  { title: "Holds", key: (t) => (t.ok ? "yes" : "no"), alarm: (t) => !t.ok },
  { title: "Features", key: (t) => featureNames(t.features) },
].filter((column) => column.title !== "Features" || targets.some((t) => t.features.length));

function showHeadings() {
  const headings = COLUMNS.map((column) => {
    const onclick = () => {
      Object.assign(view, { column, descending: view.column === column && !view.descending });
      for (const other of headings) other.ariaSort = null;
      heading.ariaSort = view.descending ? "descending" : "ascending";
      filterRows();
    };
    const heading = make("th", { className: column.style ?? "", onclick }, make("button", {}, column.title));
    return heading;
  });
  byId("targets").tHead.rows[0].replaceChildren(...headings);
}

function filterRows() {
  const query = byId("search").value.trim().toLowerCase();
  const [group, failing] = [byId("class-filter").value, byId("failing").checked];
  const matches = (t) =>
    !query || [t.name, className(t), featureNames(t.features)].join("\n").toLowerCase().includes(query);
  view.rows = (view.members ?? targets).filter(
    (t) => matches(t) && !(failing && t.ok) && ["", `${t.group}`].includes(group),
  );
  const exact = (t) => t.name.toLowerCase() === query;
  view.rows.sort((a, b) => {
    if (!view.column) return exact(b) - exact(a);
    const [x, y] = (view.descending ? [b, a] : [a, b]).map(view.column.key);
    return typeof x === "string" ? collator.compare(x, y) : x - y;
  });
  if (view.rows.length) showTarget(view.rows[0]);
  showPage(0);
}

function showPage(page) {
  view.page = page;
  const shown = view.rows.slice(page * PAGE, (page + 1) * PAGE);
  const cells = (t) => COLUMNS.map((c) => cell(String((c.text ?? c.key)(t)), c.alarm?.(t) ? "fails" : c.style));
  byId("targets").tBodies[0].replaceChildren(
    ...shown.map((t) => row(cells(t), t === view.target, () => showTarget(t))),
  );
  const last = page * PAGE + shown.length;
  byId("range").textContent = last
    ? `${page * PAGE + 1} to ${last} of ${count(view.rows.length, "target")}`
    : "No target matches.";
  byId("previous").disabled = page === 0;
  byId("next").disabled = last === view.rows.length;
}

// One target

let graph;

function showTarget(target) {
  if (view.target === target) return;
  view.target = target;
  const [full, kept, removed] = [target.full, target.kept, target.removed].map((v) => make("b", {}, value(target, v)));
  const subject = target.regression ? `Output ${className(target)} is ` : `Class ${className(target)} has probability `;
  const other = target.predicted === null || target.regression ? "" : ` The model's top class is ${target.predicted}.`;
  byId("title").textContent = `${target.task[0].toUpperCase()}${target.task.slice(1)} ${target.name}`;
  Object.assign(
    byId("verdict"),
    target.ok ? { textContent: "Holds", className: "" } : { textContent: "Does not hold", className: "fails" },
  );
  byId("check").replaceChildren(
    subject,
    full,
    ". The subgraph alone gives ",
    kept,
    "; the graph without it, ",
    removed,
    `.${other}`,
  );
  graph.show(target.scene, target.size);
  byId("hover").hidden = true;
  showKey(byId("key"), [target.scene], "edge score");
  showFeatures(target);
  Object.assign(byId("size"), { max: target.sizes.length - 1, disabled: target.sizes.length < 2 });
  byId("size").value = target.sizes.indexOf(target.size);
  showSize();
}

function showFeatures(target) {
  const bars = (features) =>
    features.map(([name, score]) => {
      const style = `background: linear-gradient(to right, var(--accent) ${100 * score}%, var(--line) 0)`;
      const parts = [make("span", { title: name }, name), make("div", { className: "bar", style }), score.toFixed(2)];
      return make("div", { className: "feature" }, ...parts);
    });
  const none = target.features.length ? [] : [make("p", { className: "note" }, "None matters, or none was scored.")];
  const edges = target.edgeFeatures.length ? [make("h3", {}, "Edge features"), ...bars(target.edgeFeatures)] : [];
  byId("features").replaceChildren(make("h3", {}, "Node features"), ...bars(target.features), ...none, ...edges);
}

// The slider stops only at the sizes at which the model was really run.
function showSize() {
  const { target } = view;
  const step = Number(byId("size").value);
  const size = target.sizes[step] ?? target.size;
  const result = value(target, target.curve[step] ?? null);
  const drawn = target.scene.ranks.filter((rank) => rank < size).length;
  graph.keep(size);
  byId("at-size").replaceChildren(
    `${count(size, "edge")} alone: `,
    make("b", {}, result),
    ` (whole graph ${value(target, target.full)}).`,
    size === target.size ? " This is the explanation." : ` The explanation has ${target.size}.`,
    drawn < size ? ` The best ${drawn} are drawn.` : "",
  );

  const span = target.regression ? [...target.curve, target.full] : [0, 1];
  const [low, high] = [Math.min(...span), Math.max(...span)];
  const x = (i) => 8 + (304 * i) / Math.max(1, target.curve.length - 1);
  const y = (v) => 70 - (64 * (v - low)) / (high - low || 1);
  byId("curve-line").setAttribute("points", target.curve.map((v, i) => `${x(i)},${y(v)}`).join(" "));
  for (const end of ["y1", "y2"]) byId("curve-full").setAttribute(end, y(target.full));
  byId("curve-point").setAttribute("cx", x(step));
  byId("curve-point").setAttribute("cy", y(target.curve[step] ?? low));
}

function start() {
  const methods = [...new Set(targets.map((target) => target.method))].join(", ");
  const held = holding(targets);
  byId("summary").textContent =
    `${count(targets.length, "target")} explained (method: ${methods}). ` +
    `The explanation holds for ${held.toLocaleString("en")} (${percent(held / targets.length)}).`;
  document.querySelector("main").hidden = false;

  graph = new Graph(byId("graph"), look);
  graph.cy.on("mouseover tap", "node, edge", (event) => {
    Object.assign(byId("hover"), { hidden: false, textContent: event.target.data("about") });
  });
  graph.cy.on("mouseout", "node, edge", () => (byId("hover").hidden = true));
  byId("zoom-in").onclick = () => graph.zoom(1.3);
  byId("zoom-out").onclick = () => graph.zoom(1 / 1.3);
  byId("fit").onclick = () => graph.fit();
  window.onresize = () => [graph, ...prototypeGraphs].forEach((each) => each.fit());
  byId("size").oninput = showSize;
  for (const id of ["search", "class-filter", "failing"]) byId(id).oninput = filterRows;
  byId("member-filter").onclick = () => showMembers(null, "");
  byId("previous").onclick = () => showPage(view.page - 1);
  byId("next").onclick = () => showPage(view.page + 1);

  showClasses();
  showHeadings();
  filterRows();
}

if (targets.length) start();
else byId("summary").textContent = "No target was explained.";
