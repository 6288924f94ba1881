// One plot, with its readout. It outlives refreshes, and so do its cursor and its vertical zoom.

import {h, show} from 'dom.js';
import {compact, groupBy, highest, listed, lowest, number, sum} from 'format.js';
import {CORES_IN_A_PLOT, PAUSE, rowsOf, scaled} from 'series.js';

// Each has a contrast of 4.5 or more on white.
const COLOURS = ['#1f5fc4', '#b45309', '#0f7b55', '#a21caf', '#c22e2e', '#0e7490', '#6b6a00', '#475569'];
const colourOf = series => COLOURS[series.core % CORES_IN_A_PLOT];
const isSample = point => point !== null && point !== PAUSE;

function figures(cores) {
  const total = sum(cores, series => series.total);
  const samples = sum(cores, series => series.samples);
  return listed([
    cores[0].class === 'delta' && `total ${number(total)}`,
    `mean ${number(total / samples)}`,
    `min ${number(lowest(cores, series => series.min))}`,
    `max ${number(highest(cores, series => series.max))}`,
  ]);
}

// The band of one point is a hairline, too faint for a lone peak.
function drawPeaks({points, plotArea, drawingContext, color}) {
  const STANDS_OUT = 0.1;
  drawingContext.fillStyle = color;
  points.forEach((point, i) => {
    const height = one => (one ? Math.abs(one.y_top - one.y_bottom) || 0 : 0);
    if (height(point) < Math.max(height(points[i - 1]), height(points[i + 1])) + STANDS_OUT) return;
    const top = plotArea.y + plotArea.h * Math.min(point.y_top, point.y_bottom);
    drawingContext.fillRect(point.canvasx - 0.5, top, 1, plotArea.h * height(point));
  });
}

export class Plot {
  // `zoom` takes a range of x, or null for all. `reset` undoes every zoom.
  constructor(zoom, reset) {
    Object.assign(this, {zoom, reset, cursor: null, valueRange: null, graph: null});
    this.surface = document.createElement('div');
    this.readout = Object.assign(document.createElement('div'), {className: 'readout'});
  }

  // `whole` is the range of x, and `range` the part that is shown, or null for all.
  describe({key, title, cores}, points, isTimed, whole, range) {
    Object.assign(this, {cores, isTimed, whole, range: range || whole, rows: rowsOf(points)});
    const read = event =>
      this.select(this.graph.toDataXCoord(event.clientX - this.surface.getBoundingClientRect().left));
    const input = {
      tabindex: 0,
      role: 'application',
      'aria-label': `Plot of ${title}. The arrow keys read its values.`,
      onpointermove: read,
      onpointerdown: read,
      ondblclick: this.reset,
      onkeydown: event => this.press(event),
      onpointerleave: event => event.pointerType === 'mouse' && this.select(null),
      onfocus: () => this.readout.setAttribute('aria-live', 'polite'),
      onblur: () => this.readout.removeAttribute('aria-live'),
    };
    return h(
      'div.card.counter',
      {key},
      h('h3', title, cores[0].units && h('span.soft', ` (${cores[0].units})`)),
      h('p.soft.figures', figures(cores)),
      this.rows.length
        ? h('div.plot', input, this.surface)
        : h('p.soft', 'No plot: the server is past its limit of agents or counters with a history.'),
      !isTimed &&
        this.rows.length > 0 &&
        h('p.soft', 'Its timestamps are no rising clock, so the axis counts samples.'),
      this.readout,
    );
  }

  // For after the description is on the page, since dygraphs measures its element.
  draw() {
    const cores = this.cores.map(series => series.core).join();
    if (cores !== this.drawnCores || !this.rows.length) this.destroy();
    this.drawnCores = cores;
    if (this.rows.length) {
      const file = this.rows.map(row => [
        row.x,
        ...row.points.map(point => point && [point.min, point.mean, point.max]),
      ]);
      const options = {dateWindow: this.range, valueRange: this.valueRange, drawPoints: file.length < 20};
      const drawn = JSON.stringify([file, options, this.isTimed]);
      if (!this.graph) this.graph = new Dygraph(this.surface, file, {...options, ...this.fixedOptions()});
      else if (drawn !== this.drawn) this.graph.updateOptions({file, ...options});
      this.drawn = drawn;
      if (this.surface.clientWidth !== this.graph.width_) this.graph.resize();
    }
    this.select(this.cursor);
  }

  destroy() {
    if (this.graph) this.graph.destroy();
    this.graph = null;
  }

  fixedOptions() {
    const {mousedown} = Dygraph.defaultInteractionModel;
    return {
      // dygraphs writes labels as HTML, so none is the agent's.
      labels: ['x', ...this.cores.map(series => String(series.core))],
      colors: this.cores.map(colourOf),
      legend: 'never',
      customBars: true,
      plotter: [Dygraph.Plotters.errorPlotter, drawPeaks, Dygraph.Plotters.linePlotter],
      fillAlpha: 0.2,
      connectSeparatedPoints: true,
      includeZero: true,
      strokeWidth: 1.4,
      pointSize: 1.5,
      xRangePad: 6,
      yRangePad: 6,
      gridLineColor: '#e3e7ec',
      axisLineColor: '#c5ccd6',
      axes: {
        x: {axisLabelFormatter: x => number(x) + (this.isTimed ? ' s' : ''), drawGrid: false, pixelsPerLabel: 70},
        y: {axisLabelFormatter: compact, axisLabelWidth: 50},
      },
      // Of dygraphs' own gestures only the drag that zooms. Its touch handlers would swallow a swipe that is to scroll.
      interactionModel: {
        mousedown: (event, ...more) => event.shiftKey || event.altKey || mousedown(event, ...more),
        willDestroyContextMyself: true,
      },
      zoomCallback: (from, to, [values]) => {
        if (from === this.range[0] && to === this.range[1]) this.valueRange = values;
        this.zoom(from === this.range[0] && to === this.range[1] ? undefined : [from, to]);
      },
    };
  }

  visibleRows() {
    return this.rows.filter(row => row.x >= this.range[0] && row.x <= this.range[1] && row.points.some(isSample));
  }

  press(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const rows = this.visibleRows();
    const at = rows.indexOf(this.selected);
    const moveTo = index => rows.length && this.select(rows[Math.max(0, Math.min(index, rows.length - 1))].x);
    const zoomBy = factor =>
      this.zoom(scaled(this.range, factor, this.whole, this.selected ? this.selected.x : undefined));
    const action = {
      ArrowLeft: () => moveTo(at < 0 ? Infinity : at - 1),
      ArrowRight: () => moveTo(at + 1),
      Home: () => moveTo(0),
      End: () => moveTo(Infinity),
      Escape: () => this.select(null),
      '+': () => zoomBy(0.5),
      '=': () => zoomBy(0.5),
      '-': () => zoomBy(2),
      0: this.reset,
    }[event.key];
    if (!action) return;
    event.preventDefault();
    action();
  }

  // Reads the point that is nearest to x, or with null the latest samples.
  select(x) {
    const nearer = (best, row) => (best && Math.abs(best.x - x) <= Math.abs(row.x - x) ? best : row);
    this.selected = x === null ? null : this.visibleRows().reduce(nearer, null);
    this.cursor = this.selected && this.selected.x;
    if (this.graph) this.graph.setSelection(this.selected ? this.rows.indexOf(this.selected) : false);
    const values = this.selected
      ? this.valuesAt(this.selected)
      : this.cores.map(series => ({series, heading: 'Latest sample', text: number(series.last)}));
    show(
      this.readout,
      [...groupBy(values, value => value.heading)].map(([heading, group]) => [
        h('p.soft', heading),
        h(
          'p',
          group.map(({series, text}) =>
            h(
              'span',
              h('span.dot', {style: `background: ${colourOf(series)}`}),
              series.per_core ? `core ${series.core}: ${text}` : text,
            ),
          ),
        ),
      ]),
    );
  }

  valuesAt({x, points}) {
    const place = this.isTimed ? `${Number(x.toFixed(6))} s` : `number ${number(x)}`;
    return points
      .map(
        (point, i) =>
          isSample(point) && {
            series: this.cores[i],
            heading:
              point.samples === 1
                ? `Sample at ${place}`
                : `Mean of ${number(point.samples)} samples, the last at ${place}`,
            text: number(point.mean) + (point.min < point.max ? ` (${number(point.min)} to ${number(point.max)})` : ''),
          },
      )
      .filter(Boolean);
  }
}
