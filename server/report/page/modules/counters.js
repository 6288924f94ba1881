// The plots of one agent. They share one time axis, whose zoom is in the address.

import {chosen, NO_ZOOM, replace} from 'address.js';
import {filterField, link, paged} from 'controls.js';
import {h, show} from 'dom.js';
import {contains, groupBy, highest, listed, lowest} from 'format.js';
import {Plot} from 'plot.js';
import {hasClock, plotsOf, pointsOf, scaled} from 'series.js';

const PLOTS_ON_A_PAGE = 24;
const HELP =
  'Point at a plot, touch it, or use the arrow keys on it to read values. Drag across it, or press + and \u2212, ' +
  'to zoom; a drag up or down zooms the values. Double-click, or press 0, to get back.';

let plots = new Map();

const zoomTo = range => (range ? {from: Number(range[0].toFixed(9)), to: Number(range[1].toFixed(9))} : NO_ZOOM);

function chosenRange() {
  const range = [Number(chosen().from), Number(chosen().to)];
  return range.every(Number.isFinite) && range[0] < range[1] ? range : null;
}

function resetZoom(event) {
  if (event) event.preventDefault();
  for (const plot of plots.values()) plot.valueRange = plot.ownRange = null;
  replace(NO_ZOOM);
}

export function forgetPlots() {
  plots.forEach(plot => plot.destroy());
  plots = new Map();
}

function zoomLinks(whole, range) {
  const shown = range || whole;
  const moved = side => zoomTo(scaled(shown, 1, whole, shown[side]));
  const isZoomed = Boolean(range) || [...plots.values()].some(plot => plot.valueRange || plot.ownRange);
  const reset = link('Reset zoom', NO_ZOOM, isZoomed);
  reset.attributes.onclick = resetZoom;
  return [
    link('Zoom in', zoomTo(scaled(shown, 0.5, whole))),
    link('Zoom out', zoomTo(scaled(shown, 2, whole)), Boolean(range)),
    link('Earlier', moved(0), shown[0] > whole[0]),
    link('Later', moved(1), shown[1] < whole[1]),
    reset,
  ];
}

function axisOf(allSeries, origin) {
  const end = series =>
    origin === null ? series.samples : (series.history[series.history.length - 1][0] - origin) / 1e9;
  return [
    0,
    Math.max(
      0,
      highest(
        allSeries.filter(series => series.history.length),
        end,
      ),
    ) || 1,
  ];
}

function notSelected(agent) {
  return [...groupBy(agent.not_selected || [], counter => counter.reason)].map(([reason, counters]) =>
    h('p.soft', `Not selected, because ${reason}: ${listed(counters.map(counter => counter.name))}`),
  );
}

export function showCounters(agent) {
  const all = plotsOf(agent);
  const matches = all.filter(({title}) => contains(title, chosen().counter));
  const {shown, links} = paged(matches, PLOTS_ON_A_PAGE, 'plots', 'Plots');
  const timed = agent.series.filter(series => hasClock(agent, [series]));
  const origin = timed.length ? lowest(timed, series => series.first_timestamp_ns) : null;
  const whole = axisOf(timed.length ? timed : agent.series, origin);

  const before = plots;
  plots = new Map();
  const cards = shown.map(counter => {
    const isTimed = hasClock(agent, counter.cores);
    // A counter without a clock cannot share an axis with those that have one.
    const isApart = !isTimed && origin !== null;
    const plot =
      before.get(counter.key) ||
      new Plot(range => {
        if (range !== undefined && plot.isApart) plot.ownRange = range;
        replace(range === undefined || plot.isApart ? {} : zoomTo(range));
      }, resetZoom);
    before.delete(counter.key);
    plots.set(counter.key, Object.assign(plot, {isApart}));
    return plot.describe(
      counter,
      counter.cores.map(series => pointsOf(series, isTimed ? origin : null, agent.selection)),
      isTimed,
      isApart ? axisOf(counter.cores, null) : whole,
      isApart ? plot.ownRange : chosenRange(),
    );
  });
  before.forEach(plot => plot.destroy());
  show(
    'counters',
    h('h2', 'Counters'),
    all.length === 0
      ? h('p.soft', 'No counter has been sampled.')
      : [
          h('p.soft', HELP),
          h('div.choices', filterField('counter', 'Find a counter', 'plots'), zoomLinks(whole, chosenRange())),
          links,
          matches.length < all.length && h('p.soft', `${matches.length} of ${all.length} plots match.`),
          h('div.grid', cards),
        ],
    notSelected(agent),
  );
  plots.forEach(plot => plot.draw());
}
