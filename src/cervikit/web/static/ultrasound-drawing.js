// What is drawn over an ultrasound image, and how a trace bends when one of its handles is dragged.
//
// A trace is a list of points along the canal, from the internal to the external os.
import { h } from "./dom.js";
import { pointsText } from "./stage.js";
import { isShownAnyway } from "./ultrasound-readers.js";

// The handles on a trace, evenly spaced along it.
const HANDLES = ["internal", "between", "between", "between", "between", "between", "external"];

export function measureLines(finding) {
  const lines = Object.entries(finding.lines);
  return lines.map(([name, line]) => h("polyline.overlay.measure", { points: pointsText(line), "data-measure": name }));
}

/** The traces of the other readings of this very frame. */
export function otherTraces({ key, readings = [] }) {
  const others = readings.filter((reading) => reading.key === key && reading.trace && !isShownAnyway(reading));
  return others.map(({ trace }) => h("polyline.overlay.other-trace", { points: pointsText(trace) }));
}

/** The two ends of the sonographer's measurement. */
export function calipers({ sonographer }) {
  if (sonographer?.px == null) {
    return [];
  }
  return ["internal", "external"].map((os) =>
    h("circle.overlay.calipers", { cx: sonographer[`${os}_os_x`], cy: sonographer[`${os}_os_y`] }),
  );
}

export function traceWithHandles(trace) {
  const handles = HANDLES.map((kind, number) => {
    const index = Math.round((number * (trace.length - 1)) / (HANDLES.length - 1));
    const [cx, cy] = trace[index];
    return h(`circle.overlay.handle.${kind}`, { cx, cy, "data-index": index });
  });
  return [h("polyline.overlay.trace", { points: pointsText(trace) }), handles];
}

export function marks(points) {
  return [h("polyline.marks", { points: pointsText(points) }), points.map(([cx, cy]) => h("circle.mark", { cx, cy }))];
}

export function brushStroke({ value, radius, points }) {
  return h(`polyline.stroke.class${value}`, { points: pointsText(points), "stroke-width": 2 * radius });
}

/** The trace after one of its `handle` elements has been moved by [dx, dy]. */
export function draggedTrace(trace, handle, [dx, dy]) {
  const handleIndex = Number(handle.dataset.index);
  const shareOfDrag = handle.matches(".between") ? shareNearHandle : shareFromOs;
  return trace.map(([x, y], index) => {
    const share = shareOfDrag(Math.abs(index - handleIndex), trace.length);
    return [x + share * dx, y + share * dy];
  });
}

// How much of a handle's drag, from 1 down to 0, reaches a point that lies `distance` points along the trace from it.

/** A handle between the ora makes a smooth bump, which ends at its neighbours. */
function shareNearHandle(distance, pointCount) {
  const reach = pointCount / (HANDLES.length - 1);
  return (1 + Math.cos(Math.PI * Math.min(distance / reach, 1))) / 2;
}

/** An os stretches the whole canal evenly. A smooth fall-off would bunch the points up behind it. */
function shareFromOs(distance, pointCount) {
  return 1 - distance / (pointCount - 1);
}
