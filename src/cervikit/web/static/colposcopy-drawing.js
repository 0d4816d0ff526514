// What is drawn on the reference's grid: the cervix, the lesions, the os and the reader's regions, and their legend.
import { h } from "./dom.js";
import { pointsText } from "./stage.js";

const SVG_NAMESPACE = "http://www.w3.org/2000/svg";
const SPOT_RADIUS = 0.025; // as a share of the picture's width: the spot that the server measures for a click
const MIN_CORNERS = 3;
const MAX_LABEL_LENGTH = 16; // or a label would cover its neighbours
const LEGEND = { cervix: "Cervix", lesion: "Lesion", os: "Os", region: "Your region" };

export function shapesOf(sequence) {
  if (!sequence.outlines) {
    return [];
  }
  const { cervix, lesions } = sequence.outlines;
  return [
    cervix.map((outline) => polygon("cervix", outline)),
    lesions.map(({ lesion, outlines }) => [
      outlines.map((outline) => polygon("lesion", outline)),
      label("lesion", String(lesion), topOf(outlines.flat())),
    ]),
    sequence.os && h("circle.os", { cx: sequence.os[0], cy: sequence.os[1] }),
    sequence.drawn.map((region) => regionShape(region, sequence)),
  ];
}

export function legend() {
  const keys = Object.entries(LEGEND).map(([kind, text]) => h("li", {}, h(`span.key.key-${kind}`), text));
  return h("ul.outline-legend", { "aria-label": "Legend" }, keys);
}

function regionShape({ name, points }, { size, pixel_aspect: pixelAspect = 1 }) {
  if (points.length >= MIN_CORNERS) {
    return [polygon("region", points), label("region", name, topOf(points))];
  }
  const [[cx, cy]] = points;
  const r = SPOT_RADIUS * size[0] * pixelAspect;
  return [h("circle.region", { cx, cy, r }), label("region", name, [cx, cy - r])];
}

function polygon(kind, points) {
  return h(`polygon.${kind}`, { points: pointsText(points) });
}

function topOf(points) {
  return points.reduce((top, point) => (point[1] < top[1] ? point : top));
}

function label(kind, text, [x, y]) {
  const element = document.createElementNS(SVG_NAMESPACE, "text");
  element.classList.add(`name-of-${kind}`);
  element.setAttribute("x", x);
  element.setAttribute("y", y);
  element.setAttribute("dy", "-0.4em");
  element.textContent = text.length > MAX_LABEL_LENGTH ? `${text.slice(0, MAX_LABEL_LENGTH - 1)}…` : text;
  return element;
}
