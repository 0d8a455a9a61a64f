// The folder page's style and script. The script reads only the page's own elements, and writes only text.

export const FOLDER_STYLE = `
[hidden] { display: none !important; }
body { --edge: var(--vscode-contrastBorder, var(--line)); }
.filters { display: flex; flex-wrap: wrap; align-items: center; gap: 6px 16px; margin: 18px 0 0; }
select { font: inherit; max-width: 220px; margin-left: 6px; padding: 2px 4px; border-radius: 3px; border: 1px solid var(--vscode-dropdown-border, var(--edge));
  background: var(--vscode-dropdown-background, var(--back)); color: var(--vscode-dropdown-foreground, var(--text)); }
.notice { border-left: 3px solid var(--alarm); padding: 2px 10px; margin: 10px 0; }
.chart { border-color: var(--edge); padding: 4px 12px 0; } .chart p { position: sticky; left: 0; }
.days { display: flex; gap: 2px; height: 110px; margin: 0 36px 26px; border-bottom: 1px solid var(--dim); }
.days .day { position: relative; flex: 1 0 3px; display: flex; flex-direction: column; justify-content: flex-end; align-items: center;
  padding: 0; border: 0; border-radius: 0; background: none; color: var(--dim); cursor: pointer; }
.days .day:disabled { cursor: default; } .days .day:enabled:hover, .days .day[aria-pressed=true] { background: color-mix(in srgb, var(--text) 14%, var(--back)); }
.days .day[aria-pressed=true] { outline: 1px solid var(--vscode-focusBorder, var(--link)); }
.day i { width: 100%; max-width: 44px; forced-color-adjust: none; } .day .known { background: var(--link); } .day .new { background: var(--alarm); }
.day small { position: absolute; top: 100%; margin-top: 3px; font-size: 11px; white-space: nowrap; }
.gap { flex: 0 0 0; margin: 0 3px; border-left: 1px dashed var(--dim); }
.bucket { display: grid; grid-template-columns: 52px minmax(0, 1fr) auto; gap: 0 14px; padding: 10px 0; border-top: 1px solid var(--edge); }
.bucket p { margin: 0; overflow-wrap: anywhere; } .bucket .tag { white-space: nowrap; border-color: var(--edge); }
.count { font-size: 17px; font-weight: 600; line-height: 1.2; text-align: right; }
.bucket .tag.new { color: var(--alarm); border-color: var(--alarm); font-weight: 600; }
.trend { width: 120px; height: 28px; border-bottom: 1px solid var(--edge); } .trend path { fill: var(--link); } [data-status=new] .trend path { fill: var(--alarm); }
.bucket summary { margin: 2px 0; text-transform: none; letter-spacing: 0; font-weight: 400; font-size: 12px; overflow-wrap: anywhere; }
.bucket ul { list-style: none; padding: 0; overflow-wrap: anywhere; } .bucket li span { margin-right: 12px; }
`;

export const FOLDER_SCRIPT = `
const editor = globalThis.acquireVsCodeApi?.();
const all = (selector, parent = document) => [...parent.querySelectorAll(selector)];
const selects = all('select');
const days = all('.day');
const dayIndex = new Map(days.map((day, index) => [day.dataset.day, index]));
const buckets = all('.bucket[data-key]').map((element) => ({
  element,
  details: element.querySelector('details'),
  dumps: all('li', element).map((row) => ({ row, facts: { ...element.dataset, ...row.dataset } })),
}));
const saved = editor?.getState() ?? {};
let chosenDay = dayIndex.has(saved.day) ? saved.day : '';
const counted = (count, noun) => count + ' ' + noun + (count === 1 ? '' : 's');
const largest = (counts) => counts.reduce((most, count) => Math.max(most, count), 1);

function drawTrend(path, counts) {
  const peak = largest(counts);
  // The picture is 120 by 28. A bar is at least a pixel wide and two high.
  const step = 120 / counts.length;
  const width = Math.min(8, Math.max(1, step - 1));
  const bar = (count, index) => 'M' + ((index + 0.5) * step - width / 2) + ' 28v-' + Math.max(2, (28 * count) / peak) + 'h' + width + 'V28z';
  path?.setAttribute('d', counts.map((count, index) => (count ? bar(count, index) : '')).join(''));
}

function drawChart(totals, fresh) {
  const peak = largest(totals);
  const height = (count) => (count ? 'max(2px, ' + (100 * count) / peak + '%)' : 0);
  days.forEach((day, index) => {
    day.querySelector('.new').style.height = height(fresh[index]);
    day.querySelector('.known').style.height = height(totals[index] - fresh[index]);
    day.title = day.dataset.day + ': ' + counted(totals[index], 'dump') + (fresh[index] ? ', ' + fresh[index] + ' in new buckets' : '');
    day.setAttribute('aria-label', day.title);
    day.setAttribute('aria-pressed', day.dataset.day === chosenDay);
    day.disabled = totals[index] === 0 && day.dataset.day !== chosenDay;
  });
  const scale = totals.some(Boolean) ? 'The highest bar is ' + counted(peak, 'dump') + '. Click a day to see only its dumps.' : 'No dumps.';
  document.getElementById('peak')?.replaceChildren(scale + (fresh.some(Boolean) ? ' Red is for new buckets.' : ''));
}

function applyFilters() {
  const chosen = selects.filter(({ value }) => value);
  const totals = days.map(() => 0);
  const fresh = days.map(() => 0);
  for (const bucket of buckets) {
    const counts = days.map(() => 0);
    bucket.shown = 0;
    for (const { row, facts } of bucket.dumps) {
      const matches = chosen.every(({ name, value }) => facts[name] === value);
      row.hidden = !matches || (chosenDay !== '' && facts.day !== chosenDay);
      if (!row.hidden) bucket.shown++;
      const index = dayIndex.get(facts.day);
      if (!matches || index === undefined) continue;
      counts[index]++;
      totals[index]++;
      if (facts.status === 'new') fresh[index]++;
    }
    bucket.element.hidden = bucket.shown === 0;
    bucket.element.querySelector('.count').textContent = bucket.shown;
    drawTrend(bucket.element.querySelector('.trend path'), counts);
  }
  drawChart(totals, fresh);
  const isNew = ({ element }) => Number(element.dataset.status === 'new');
  const left = buckets.filter(({ shown }) => shown).sort((a, b) => isNew(b) - isNew(a) || b.shown - a.shown);
  document.getElementById('buckets').append(...left.map(({ element }) => element));
  const isFiltered = chosen.length > 0 || chosenDay !== '';
  const sum = left.reduce((count, { shown }) => count + shown, 0);
  document.getElementById('clear').hidden = !isFiltered;
  document.getElementById('shown').textContent = isFiltered ? counted(sum, 'dump') + ' in ' + counted(left.length, 'bucket') + (chosenDay && ' on ' + chosenDay) : '';
}

function save() {
  editor?.setState({
    ...document.querySelector('main').dataset,
    filters: Object.fromEntries(selects.map(({ name, value }) => [name, value])),
    day: chosenDay,
    open: buckets.filter(({ details }) => details.open).map(({ element }) => element.dataset.key),
    scroll: scrollY,
  });
}

function update() {
  applyFilters();
  save();
}

addEventListener('click', (event) => {
  const { action, index } = event.target.closest('[data-action]')?.dataset ?? {};
  const day = event.target.closest('.day')?.dataset.day;
  if (action) {
    event.preventDefault();
    // The editor has a listener of its own, which would scroll to the top for a link to "#".
    event.stopPropagation();
    editor.postMessage({ action, index: Number(index) });
  } else if (day) {
    chosenDay = day === chosenDay ? '' : day;
    update();
  } else if (event.target.id === 'clear') {
    chosenDay = '';
    for (const select of selects) select.value = '';
    update();
  }
}, true);
addEventListener('change', update);
addEventListener('toggle', save, true);
addEventListener('scroll', save);

for (const select of selects) {
  const value = saved.filters?.[select.name];
  if ([...select.options].some((option) => option.value === value)) select.value = value;
}
for (const { element, details } of buckets) details.open = saved.open?.includes(element.dataset.key) ?? false;
applyFilters();
const chart = document.querySelector('.chart');
chart?.scrollTo(chart.scrollWidth, 0);
scrollTo(0, saved.scroll ?? 0);
save();
`;
