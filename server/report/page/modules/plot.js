// One plot, with its readout. It outlives refreshes, and so do its cursor and its vertical zoom.

import {h, show} from 'dom.js';
import {compact, highest, listed, lowest, number, sum} from 'format.js';
import {colourOf, latestValues, valuesAt, valuesWithin} from 'readout.js';
import {rowsOf, scaled} from 'series.js';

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
    Object.assign(this, {zoom, reset, cursor: null, mouseX: null, isDragging: false, valueRange: null, graph: null});
    this.surface = document.createElement('div');
    this.readout = Object.assign(document.createElement('div'), {className: 'readout'});
  }

  // `whole` is the range of x, and `range` the part that is shown, or null for all.
  describe({key, title, cores}, points, isTimed, whole, range) {
    // A drag means what the reader sees, so the plot holds still until it is over.
    if (!this.isDragging)
      Object.assign(this, {cores, points, isTimed, whole, range: range || whole, rows: rowsOf(points)});
    const read = event => {
      this.mouseX = event.pointerType === 'mouse' ? event.clientX : null;
      if (!this.isDragging) this.select(this.xAt(event.clientX));
    };
    const leave = () => {
      this.mouseX = null;
      if (!this.isDragging) this.select(null);
    };
    const input = {
      tabindex: 0,
      role: 'application',
      'aria-label': `Plot of ${title}. The arrow keys read its values.`,
      onpointermove: read,
      onpointerdown: read,
      ondblclick: this.reset,
      onkeydown: event => this.press(event),
      onpointerleave: event => event.pointerType === 'mouse' && leave(),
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
    if (this.isDragging) return;
    const cores = this.cores.map(series => series.core).join();
    if (cores !== this.drawnCores || !this.rows.length) this.destroy();
    this.drawnCores = cores;
    if (this.rows.length) {
      const file = this.rows;
      const options = {
        dateWindow: this.range,
        valueRange: this.valueRange,
        drawPoints: file.length < 20,
        stepPlot: this.cores[0].interpolation === 'step',
      };
      const drawn = JSON.stringify([file, options, this.isTimed]);
      if (!this.graph) this.graph = new Dygraph(this.surface, file, {...options, ...this.fixedOptions()});
      else if (drawn !== this.drawn) this.graph.updateOptions({file, ...options});
      this.drawn = drawn;
      if (this.surface.clientWidth !== this.graph.width_) this.graph.resize();
    }
    this.select(this.graph && this.mouseX !== null ? this.xAt(this.mouseX) : this.cursor);
  }

  xAt(clientX) {
    return this.graph.toDataXCoord(clientX - this.surface.getBoundingClientRect().left);
  }

  destroy() {
    if (this.graph) this.graph.destroy();
    this.graph = null;
  }

  fixedOptions() {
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
        mousedown: (...parts) => this.beginDrag(...parts),
        willDestroyContextMyself: true,
      },
      zoomCallback: (from, to, [values]) => {
        if (from === this.range[0] && to === this.range[1]) this.valueRange = values;
        this.zoom(from === this.range[0] && to === this.range[1] ? undefined : [from, to]);
      },
    };
  }

  beginDrag(event, ...more) {
    if (event.button !== 0 || event.shiftKey || event.altKey) return;
    this.isDragging = true;
    // Before dygraphs' own listener, which zooms.
    document.addEventListener('mouseup', () => (this.isDragging = false), {once: true});
    Dygraph.defaultInteractionModel.mousedown(event, ...more);
  }

  // Each x in sight at which a core has a point.
  stops() {
    const all = new Set(this.points.flat().map(point => point.x));
    return [...all].filter(x => x >= this.range[0] && x <= this.range[1]).sort((a, b) => a - b);
  }

  press(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const stops = this.stops();
    const at = stops.indexOf(this.cursor);
    const moveTo = index => stops.length && this.select(stops[Math.max(0, Math.min(index, stops.length - 1))]);
    const zoomBy = factor => this.zoom(scaled(this.range, factor, this.whole, at < 0 ? undefined : this.cursor));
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
    this.mouseX = null;
    action();
  }

  // Reads the point that is nearest to x, or with null the latest samples.
  select(x) {
    const stops = this.stops();
    const nearer = (best, stop) => (Math.abs(best - x) <= Math.abs(stop - x) ? best : stop);
    this.cursor = x === null || !stops.length ? null : stops.reduce(nearer);
    if (this.graph) this.graph.setSelection(this.cursor !== null && this.rows.findIndex(([at]) => at === this.cursor));
    const cores = this.cores.map((series, i) => ({series, points: this.points[i]}));
    if (this.cursor !== null) show(this.readout, valuesAt(cores, this.cursor, this.isTimed));
    else if (stops.length || !this.rows.length) show(this.readout, latestValues(cores));
    else show(this.readout, valuesWithin(cores, this.range, this.isTimed));
  }
}
