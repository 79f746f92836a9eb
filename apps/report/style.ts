export const STYLE = `
:root { color-scheme: light dark; --ink: #1c2128; --faint: #59636e; --rule: #d9dee4; --paper: #fff; --card: #f5f7f9; }
@media (prefers-color-scheme: dark) {
  :root { --ink: #e4e8ec; --faint: #9aa5b1; --rule: #38404a; --paper: #14181d; --card: #1d232a; }
}
body { margin: 0 auto; padding: 2rem 1rem 4rem; max-width: 60rem; font: 15px/1.5 system-ui, sans-serif;
  color: var(--ink); background: var(--paper); overflow-wrap: anywhere; }
h1 { margin: 0; font-size: 1.6rem; }
h2 { margin: 2.2rem 0 0.3rem; font-size: 1.1rem; }
p { margin: 0.3rem 0 0.8rem; color: var(--faint); }
dl { display: grid; grid-template-columns: repeat(auto-fill, minmax(10.5rem, 1fr)); gap: 0.6rem; margin: 1rem 0; }
dl div { padding: 0.6rem 0.8rem; border-radius: 6px; background: var(--card); }
dt { color: var(--faint); font-size: 0.85rem; }
dd { margin: 0; font-size: 1.3rem; font-weight: 600; }
.wide { overflow-x: auto; }
table { min-width: 50%; border-collapse: collapse; font-variant-numeric: tabular-nums; overflow-wrap: normal; }
th, td { padding: 0.3rem 0.7rem; border-bottom: 1px solid var(--rule); text-align: left; }
th { color: var(--faint); font-weight: 500; vertical-align: bottom; }
.figure { text-align: right; }
td.figure { white-space: nowrap; }
figure { margin: 0.6rem 0 0; }
figure > div { font-size: 12px !important; }
.warning { padding-left: 0.7rem; border-left: 3px solid #e8710a; color: var(--ink); }
.phone { display: none; }
@media (max-width: 44rem) {
  .desktop { display: none; }
  .phone { display: block; }
  th, td { padding-inline: 0.4rem; font-size: 13px; }
  tr > :first-child:not(.figure) { position: sticky; left: 0; min-width: 6.5rem; background: var(--paper); }
}
svg { --plot-background: var(--paper); }
`;
