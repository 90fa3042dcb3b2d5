// A scene (see drawing/scene.py) as a Cytoscape graph. Labels are painted on a canvas, so they stay text.

const INK = "#1c2330";
const SHORT_NAME = 4; // characters that fit inside a node
const MOST_ZOOM = 1.1; // when fitting, so that a small graph is not blown up

function shorten(text, length = 22) {
  const letters = [...text.replace(/\s+/g, " ")];
  return letters.length <= length ? letters.join("") : letters.slice(0, length - 1).join("") + "…";
}

function mix(from, to, share) {
  const part = (colour, i) => parseInt(colour.slice(1 + 2 * i, 3 + 2 * i), 16);
  return `rgb(${[0, 1, 2].map((i) => Math.round(part(from, i) * (1 - share) + part(to, i) * share))})`;
}

function scoreColour(look, score) {
  const [low, middle, high] = look.scores;
  return score < 0.5 ? mix(low, middle, 2 * score) : mix(middle, high, 2 * score - 1);
}

function kindLook(look, kind) {
  const rim = look.colours[kind % look.colours.length];
  return { rim, fill: mix("#ffffff", rim, 0.32), shape: look.shapes[kind % look.shapes.length] };
}

const HALO = { "text-outline-color": "white", "text-outline-width": 3 };
const GRAPH_STYLE = Object.entries({
  node: {
    width: 20,
    height: 20,
    shape: "data(shape)",
    opacity: 0.5,
    color: INK,
    "font-size": 17,
    "background-color": "data(fill)",
    "border-color": "data(rim)",
    "border-width": 1.5,
    "text-valign": "center",
    "overlay-opacity": 0,
    "z-index-compare": "manual",
    "z-index": 1,
  },
  "node.letters": { width: 38, height: 38, "font-size": 24, label: "data(label)" },
  "node.kept": { width: 46, height: 46, opacity: 1, "border-width": 2, label: "data(label)", "z-index": 4 },
  "node.wide": { "font-size": 15 },
  "node.kept.beside": { width: 30, height: 30, "text-valign": "bottom", "text-margin-y": 4, ...HALO },
  "node.kept.beside.above": { "text-valign": "top", "text-margin-y": -4 },
  "node.target": { "border-color": INK, "border-width": 5, "font-weight": "bold" },
  "node.badge": { display: "none", events: "no", "background-opacity": 0, "border-width": 0, "z-index": 5 },
  "node.badge.kept": { display: "element", width: 30, height: 46, "font-size": 14, "text-valign": "top", ...HALO },
  edge: {
    width: 2,
    opacity: 0.75,
    "curve-style": "bezier",
    "overlay-opacity": 0,
    "font-size": 13,
    color: INK,
    "line-color": "data(colour)",
    "target-arrow-color": "data(colour)",
    "text-rotation": "autorotate",
    ...HALO,
    "z-index-compare": "manual",
    "z-index": 0,
  },
  "edge.kept": { width: 7, opacity: 1, "z-index": 2, label: "data(relation)" },
  "edge.directed": { "target-arrow-shape": "triangle" },
  "edge.kept.against": { "line-style": "dashed", "line-dash-pattern": [11, 7] },
  "edge.link": {
    width: 3,
    "line-style": "dashed",
    "line-dash-pattern": [4, 6],
    opacity: 1,
    "curve-style": "unbundled-bezier",
    "control-point-distances": 45,
  },
  // In a molecule the bonds are black, and the explanation is a highlight beneath them.
  "node.atom": {
    opacity: 1,
    "background-opacity": 0,
    "border-width": 0,
    width: 4,
    height: 4,
    "font-size": 36,
    label: "data(label)",
    "z-index": 4,
  },
  "node.atom.letters": { width: 56, height: 56 },
  "node.atom.target": { width: 60, height: 60, "border-width": 4 },
  "edge.bond": { width: 3.5, opacity: 1, "line-color": INK, "curve-style": "straight", "z-index": 3, events: "no" },
  "edge.bond.double": { width: 8, "line-color": "white", "line-outline-width": 7, "line-outline-color": INK },
  "edge.bond.double.triple": { width: 16 },
  "edge.highlight": { width: 30, opacity: 0, "curve-style": "haystack", "haystack-radius": 0, "line-cap": "round" },
  "edge.highlight.kept": { opacity: 0.85 },
}).map(([selector, style]) => ({ selector, style }));

// By bond order. A double bond is one white line with a black outline.
const BOND_LINES = { 1: [{}], 2: [{ double: true }], 3: [{ double: true, triple: true }, {}] };

function nodeElements(look, scene) {
  const beside = !scene.atoms && scene.names.some((name) => name.length > SHORT_NAME);
  const letters = scene.names.every((name) => /^\D{1,2}$/.test(name));
  return scene.names.flatMap((name, i) => {
    const [x, y] = scene.positions[i];
    const kind = scene.kinds?.[i] ?? 0;
    const hidden = scene.hidden?.[i] ? `${scene.hidden[i].toLocaleString("en")}+ more` : "";
    const label = scene.atoms?.[i] ?? shorten(name);
    const about = [name, scene.kindNames?.[kind], hidden && `${hidden} edges, not drawn`].filter(Boolean).join(" · ");
    const neighbours = scene.ends.filter((ends) => ends.includes(i)).flat();
    const classes = {
      target: scene.anchors.includes(i),
      beside,
      above: !hidden && neighbours.reduce((sum, other) => sum + y - scene.positions[other][1], 0) > 0,
      wide: name.length >= SHORT_NAME,
      atom: scene.atoms,
      letters: scene.atoms ? label : letters,
    };
    const node = { data: { id: `${i}`, label, about, ...kindLook(look, kind) }, position: { x, y: -y }, classes };
    const badge = {
      data: { ...node.data, id: `${i}+`, label: hidden },
      position: { x, y: -y },
      classes: { badge: true },
    };
    return hidden ? [node, badge] : [node];
  });
}

function edgeElements(look, scene) {
  const edges = scene.ends.map(([u, v], i) => {
    const [score, relation, directed] = [scene.scores[i], scene.relations?.[i] ?? "", scene.directed?.[i]];
    const about = `${scene.names[u]} ${directed ? "→" : "–"} ${scene.names[v]} ${relation} · ${score.toFixed(2)}`;
    const data = { source: `${u}`, target: `${v}`, colour: scoreColour(look, score), about };
    const classes = { directed: directed && !scene.atoms, against: scene.against?.[i], highlight: scene.atoms };
    return { data: { ...data, rank: scene.ranks[i], relation: shorten(relation, 16) }, classes };
  });
  for (const [u, v, order] of scene.bonds ?? []) {
    for (const line of BOND_LINES[order]) {
      edges.push({ data: { source: `${u}`, target: `${v}`, colour: INK }, classes: { bond: true, ...line } });
    }
  }
  if (scene.anchors.length === 2) {
    const [source, target] = scene.anchors.map(String);
    edges.push({ data: { source, target, colour: INK, about: "The explained link" }, classes: { link: true } });
  }
  return edges;
}

class Graph {
  constructor(container, look, options = {}) {
    this.look = look;
    const fixed = { style: GRAPH_STYLE, layout: { name: "preset" }, autounselectify: true, minZoom: 0.05, maxZoom: 4 };
    this.cy = cytoscape({ container, boxSelectionEnabled: false, ...fixed, ...options });
    this.cy.on("position", "node", ({ target }) => void this.badge(target).position({ ...target.position() }));
  }

  show(scene, size) {
    const elements = [...nodeElements(this.look, scene), ...edgeElements(this.look, scene)];
    const listed = (classes) => Object.keys(classes).filter((name) => classes[name]);
    this.cy.elements().remove();
    this.cy.add(elements.map((element) => ({ ...element, classes: listed(element.classes) })));
    this.keep(size);
    this.fit();
  }

  // Mark the edges of the first `size` ranks, and their nodes.
  keep(size) {
    const kept = this.cy.edges().filter((edge) => edge.data("rank") < size);
    this.cy.batch(() => {
      this.cy.elements().removeClass("kept");
      const nodes = kept.connectedNodes().union(".target");
      kept.union(nodes).addClass("kept");
      nodes.forEach((node) => void this.badge(node).addClass("kept"));
    });
  }

  // A hub's count of the edges that are not drawn.
  badge(node) {
    return this.cy.getElementById(`${node.id()}+`);
  }

  fit() {
    this.cy.resize().fit(undefined, 12);
    this.cy.zoom(Math.min(this.cy.zoom(), MOST_ZOOM)).center();
  }

  zoom(factor) {
    const renderedPosition = { x: this.cy.width() / 2, y: this.cy.height() / 2 };
    this.cy.zoom({ level: this.cy.zoom() * factor, renderedPosition });
  }
}
