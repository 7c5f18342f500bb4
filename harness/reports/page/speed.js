// The table of speeds against their baselines.
'use strict';

/** @typedef {Object<string, any>} Benchmark An entry of bench.json. */

/** @type {(value: number|undefined, digits: number) => HTMLElement} */
function figureCell(value, digits) {
  const options = {minimumFractionDigits: digits, maximumFractionDigits: digits};
  return el('td.number', Number.isFinite(value) && value.toLocaleString('en-US', options));
}

/** @param {Benchmark} benchmark */
function isMeasured(benchmark) {
  return benchmark.error_message === undefined && Number.isFinite(benchmark.ratio);
}

/**
 * @param {Benchmark} benchmark
 * @param {number} fullScale The ratio of a full bar.
 */
function ratioBar({ratio, target}, fullScale) {
  const part = (kind, value) => {
    const element = el(`i.${kind}`);
    element.style.width = `${100 * value / fullScale}%`;
    return element;
  };
  return el('div.bar', part('measured', ratio), part('baseline', 1), target > 0 && part('target', target));
}

/** @type {(benchmark: Benchmark, fullScale: number) => HTMLElement} */
function benchmarkRow(benchmark, fullScale) {
  const {name, kernel, baseline, us, ratio, target} = benchmark;
  const subject = el('td', el('code', name), el('span.muted', kernel && ` ${kernel}`));
  if (!isMeasured(benchmark)) {
    const reason = el('td', badge('not measured'), ' ', benchmark.error_message);
    return el('tr', subject, withAttributes(reason, {colspan: 6}));
  }
  const metOrMissed =
      ratio >= target ? badge('target met', `meets ${target}`) : badge('below target', `below ${target}`);
  return el(
      'tr', subject, figureCell(us, 1), figureCell(benchmark.baseline_us, 1), figureCell(ratio, 3),
      el('td', ratioBar(benchmark, fullScale)), el('td', target > 0 && metOrMissed),
      el('td.muted', baseline, benchmark.fitted && `; ${benchmark.fitted}`));
}

/** @type {(file: Object<string, any>|null, report: Report) => Content} */
function speedSection(file, report) {
  if (file === null) return notMeasured('bench.json', 'fp4check bench');
  const measured = file.benchmarks.filter(isMeasured);
  const fullScale = measured.reduce((most, {ratio, target}) => Math.max(most, ratio, target || 0), 1);
  const figures = ['µs', 'baseline µs', 'ratio'].map((name) => el('th.number', name));
  const ifAny = (field) => measured.some((benchmark) => benchmark[field]) ? field : '';
  const headings = ['benchmark', ...figures, '', ifAny('target'), ifAny('baseline')];
  const render = (page) =>
      table('list.speeds', headings, page.map((benchmark) => benchmarkRow(benchmark, fullScale)));
  return [
    provenance('bench.json', file.context ?? {}, report),
    el('p.muted',
       'A higher ratio is faster. On each bar, the solid line is the baseline and a dotted one the target.'),
    file.benchmarks.length > 0 ? paged(file.benchmarks, 50, render) : el('p', badge('not measured')),
  ];
}
