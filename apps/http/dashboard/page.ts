export const ICON = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 32 32">
<rect width="32" height="32" rx="8" fill="#0b7a75"/>
<path d="M24 16a8 8 0 1 1-3-6.2M22 5.5v5h-5" fill="none" stroke="#fff" stroke-width="2.6" stroke-linecap="round" stroke-linejoin="round"/>
<circle cx="16" cy="16" r="2.4" fill="#fff"/>
</svg>`;

/** The dashboard renders itself into the body. */
export const PAGE = `<!doctype html>
<html lang="en">
<head>
  <meta charset="utf-8">
  <meta name="viewport" content="width=device-width, initial-scale=1">
  <title>mapek</title>
  <link rel="icon" href="assets/icon.svg">
  <link rel="stylesheet" href="assets/style.css">
  <script defer src="assets/d3.js"></script>
  <script defer src="assets/plot.js"></script>
  <script type="module" src="assets/dashboard.js"></script>
</head>
<body><noscript>The dashboard needs JavaScript.</noscript></body>
</html>`;
