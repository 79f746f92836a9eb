export const STYLE = `
:root {
  color-scheme: light dark;
  --page: #f4f6f8; --card: #fff; --line: #e1e6eb; --text: #17222d; --quiet: #5a6875;
  --accent: #0b7a75; --on-accent: #fff; --good: #18733f; --busy: #1f62c4; --warn: #9a5b00; --bad: #bb2d3b;
  --wash: color-mix(in srgb, var(--accent) 9%, transparent);
}
@media (prefers-color-scheme: dark) {
  :root {
    --page: #0f151b; --card: #18212a; --line: #2a3642; --text: #e5ebf0; --quiet: #97a6b4;
    --accent: #45c4bb; --on-accent: #062220; --good: #5fcf8d; --busy: #7db1ff; --warn: #f0b357; --bad: #ff8b94;
  }
}
* { box-sizing: border-box; }
[hidden] { display: none !important; }
body { margin: 0; background: var(--page); color: var(--text); font: 15px/1.45 system-ui, sans-serif; overflow-wrap: anywhere; }
:focus-visible { outline: 2px solid var(--busy); outline-offset: 2px; }
[tabindex='-1']:focus-visible { outline: none; }
a { color: var(--accent); }
h1 { margin: 0; font-size: 1.4rem; letter-spacing: -0.01em; }
h2 { margin: 0; font-size: 1rem; }
h3 { margin: 0; font-size: 0.9rem; }
p, ul { margin: 0; }
ul { padding-left: 1.1rem; }
small, .quiet { color: var(--quiet); font-size: 0.85rem; font-weight: 400; }

header { display: flex; flex-wrap: wrap; align-items: center; gap: 0 min(2rem, 3vw); background: var(--card);
  padding: 0 max(1.25rem, (100% - 1200px) / 2); border-bottom: 1px solid var(--line); }
.brand { display: flex; align-items: center; gap: 0.5rem; padding: 0.8rem 0; font-size: 1.1rem; font-weight: 700; }
nav { display: flex; align-self: stretch; }
nav a { display: grid; white-space: nowrap; place-items: center; padding: 0.7rem 1rem; color: var(--quiet); font-weight: 500; text-decoration: none; }
nav a[aria-current] { color: var(--text); box-shadow: inset 0 -2px var(--accent); }
.session { display: flex; align-items: center; gap: 0.6rem; max-width: 80%; margin-left: auto; }
.session small { overflow: hidden; text-overflow: ellipsis; white-space: nowrap; }
.notice.banner { border-radius: 0; text-align: center; }
main { max-width: 1240px; margin: auto; padding: 1.25rem; }
main, .stack, .card { display: grid; grid-template-columns: minmax(0, 1fr); gap: 1rem; align-content: start; }
.stack:empty { display: none; }
.row { display: flex; flex-wrap: wrap; align-items: center; gap: 0.6rem; }
.row > h1, .row > h3 { margin-right: auto; }
.row:empty { display: none; }
.cards { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(100%, 380px), 1fr)); gap: 1rem; }
.filters { display: grid; grid-template-columns: repeat(auto-fill, minmax(150px, 1fr)); gap: 0.6rem; }
.loading { animation: appear 0.4s steps(1); }
@keyframes appear { from { opacity: 0; } }
.split { display: grid; grid-template-columns: 290px minmax(0, 1fr); gap: 1rem; align-items: start; }
.card, .tiles > div { padding: 1rem 1.1rem; background: var(--card); border: 1px solid var(--line); border-radius: 10px; }
.card { gap: 0.75rem; }
.narrow { width: min(100%, 420px); margin: 10vh auto; }
.empty { padding: 3rem 1rem; text-align: center; color: var(--quiet); }
.empty h2 { color: var(--text); }
.tiles { display: grid; grid-template-columns: repeat(auto-fit, minmax(140px, 1fr)); gap: 0.75rem; margin: 0; }
.tiles > div { padding-block: 0.7rem; }
dt { color: var(--quiet); font-size: 0.85rem; }
dd { margin: 0; font-size: 1.35rem; font-weight: 600; }
dd small { display: block; }

.good { --tone: var(--good); } .busy { --tone: var(--busy); } .warn { --tone: var(--warn); } .bad { --tone: var(--bad); }
.badge, .notice { color: var(--tone, var(--quiet)); background: color-mix(in srgb, var(--tone, var(--quiet)) 11%, var(--card)); }
.badge { padding: 0.15rem 0.6rem; border-radius: 1rem; font-size: 0.8rem; font-weight: 600; white-space: nowrap; }
.badge + .badge { margin-left: 0.3rem; }
.notice { padding: 0.6rem 0.9rem; border-radius: 8px; white-space: pre-line; }

.scroll { overflow: auto; max-height: 75vh; }
.scroll:has(~ .pager) { max-height: none; }
.pager { gap: 1.5rem; }
table { width: 100%; border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: 0.5rem 0.6rem; text-align: left; }
th { position: sticky; top: 0; background: var(--card); color: var(--quiet); font-size: 0.8rem; font-weight: 600; }
td { border-top: 1px solid var(--line); }
td:not(.figure, .whole) { min-width: min(8rem, 21vw); }
td a { font-weight: 600; text-decoration: none; }
td small { display: block; }
td .phone { display: none; }
tbody tr:hover { background: var(--wash); }
.figure { text-align: right; }
th { overflow-wrap: normal; }
td.figure, td.whole { white-space: nowrap; }
pre { max-height: 20rem; margin: 0; padding: 0.75rem; overflow: auto; background: var(--page); border-radius: 8px; font-size: 0.85rem; }
.chart svg { display: block; font: 12px system-ui, sans-serif; --plot-background: var(--card); }
.key { color: var(--quiet); font-size: 0.85rem; }
.key::before { content: ''; display: inline-block; width: 0.65em; height: 0.65em; margin-right: 0.4em; border-radius: 50%; background: var(--tone, var(--quiet)); }
.accent { --tone: var(--accent); }

label { display: grid; grid-template-columns: minmax(0, 1fr); gap: 0.2rem; font-size: 0.9rem; font-weight: 500; }
summary { font-size: 0.9rem; font-weight: 500; cursor: pointer; }
[aria-invalid='true'] { outline: 2px solid var(--bad); }
.problem { margin-top: 0.25rem; color: var(--bad); font-size: 0.85rem; white-space: pre-line; }
input, select, textarea, button, .button { min-width: 0; max-width: 100%; padding: 0.45rem 0.65rem; font: inherit; font-weight: 400; color: inherit;
  background: var(--card); border: 1px solid color-mix(in srgb, var(--quiet) 55%, transparent); border-radius: 7px; }
input[type='checkbox'] { justify-self: start; width: 1.2rem; height: 1.2rem; accent-color: var(--accent); }
button, .button { flex: none; font-weight: 600; cursor: pointer; white-space: nowrap; text-decoration: none; }
button:hover, .button:hover { background: var(--wash); }
button.primary { color: var(--on-accent); background: var(--accent); border-color: var(--accent); }
button[aria-busy='true'], [aria-busy='true'] button { opacity: 0.55; cursor: progress; }
td button, li button, header button, h3 ~ button { padding: 0.15rem 0.6rem; font-size: 0.85rem; }

.graph { position: relative; margin: auto; }
.graph svg { position: absolute; overflow: visible; fill: none; stroke: var(--quiet); stroke-width: 1.5; }
.step { position: absolute; display: grid; grid-template-columns: minmax(0, 1fr); justify-items: center; align-content: center; gap: 0.1rem;
  padding: 0 0.5rem; background: var(--card); border: 1px solid var(--tone, var(--quiet)); border-radius: 8px; }
.step > * { max-width: 100%; overflow: hidden; text-overflow: ellipsis; white-space: nowrap; }
.step.critical { border-width: 3px; }

.hosts { display: grid; grid-template-columns: repeat(auto-fill, minmax(165px, 1fr)); gap: 0.6rem; padding: 0; list-style: none; }
.hosts li { display: grid; gap: 0.3rem; align-content: start; padding: 0.6rem 0.7rem; border: 1px solid var(--line); border-radius: 8px; }
.hosts .row { justify-content: space-between; gap: 0.2rem; }
.gauge { display: grid; grid-template-columns: 3.9rem 1fr 2.4rem; align-items: center; gap: 0.2rem; color: var(--quiet); font-size: 0.75rem; }
.gauge.bare { grid-template-columns: minmax(8rem, 1fr) 3rem; }
.gauge > :last-child { text-align: right; }
.track { height: 6px; overflow: hidden; background: var(--line); border-radius: 3px; }
.track > span { display: block; height: 100%; background: var(--tone, var(--accent)); }

@media (max-width: 760px) {
  nav { order: 1; width: 100%; }
  nav a { flex: auto; padding-inline: 0; }
  main { padding: 1rem 0.75rem; }
  .split { grid-template-columns: minmax(0, 1fr); }
  .card { padding: 0.85rem 0.75rem; }
  .scroll { max-height: none; }
  .wide { display: none; }
  td .phone { display: block; }
  .tiles { grid-template-columns: repeat(auto-fit, minmax(120px, 1fr)); gap: 0.5rem; }
  .tiles > div { padding: 0.5rem 0.6rem; }
  dd { font-size: 1rem; }
  .figure small { white-space: normal; overflow-wrap: normal; }
  .brand { gap: 0; font-size: 0; }
  th, td { padding-inline: 0.3rem; }
  .hosts { grid-template-columns: repeat(auto-fill, minmax(145px, 1fr)); }
}
`;
