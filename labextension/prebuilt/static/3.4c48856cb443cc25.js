"use strict";(self.rspackChunkpipeline_magic=self.rspackChunkpipeline_magic||[]).push([[3],{33(e,r,a){var o=a(28),p=a.n(o),t=a(29),n=(a.n(t))()(p());n.push([e.id,`/* The bars above and below the graph. */

.pm-head {
  display: flex;
  flex-wrap: wrap;
  gap: 6px 16px;
  padding: 8px;
  border-bottom: var(--pm-rule);
}

.pm-bar {
  display: flex;
  flex-wrap: wrap;
  align-items: center;
  gap: 6px;
  min-width: 0;
}

.pm-run-bar {
  flex: 1 1 260px;
}
.pm-filters {
  flex: 1 1 420px;
}

.pm-filters select {
  flex: 1 1 84px;
  width: 0;
  text-overflow: ellipsis;
}

.pm-find {
  display: flex;
  flex: 3 1 170px;
  gap: 2px;
}

.pm-namespaces {
  flex: 100%;
  max-height: 106px;
  overflow-y: auto;
}

.pm-runner {
  position: relative;
  display: flex;
  align-items: center;
}

.pm-runner .pm-icon {
  position: absolute;
  left: 5px;
  color: var(--pm-quiet);
  pointer-events: none;
}

.pm-runner select {
  padding-left: 22px;
}

/* In a sidebar the default runner is only an icon. Another one is spelt out, on a line of its own. */
@container (max-width: 440px) {
  .pm-run-bar {
    column-gap: 4px;
  }

  .pm-runner[data-chosen='false'] select {
    width: 26px;
    padding: 0 0 0 24px;
    border-color: transparent;
    appearance: none;
    cursor: pointer;
  }

  .pm-runner[data-chosen='true'] {
    flex: 100%;
    order: 1;
  }

  .pm-runner[data-chosen='true'] select {
    flex: 1;
  }
}

.pm-end {
  display: flex;
  margin-left: auto;
}

.pm-tally {
  gap: 4px;
  padding: 5px 8px;
  border-top: var(--pm-rule);
}

.pm-tally button {
  display: flex;
  padding: 0;
  border: 0;
  border-radius: 10px;
  background: none;
  color: inherit;
  font: inherit;
  cursor: pointer;
}

.pm-busy {
  position: absolute;
  top: 6px;
  right: 6px;
  padding: 1px 8px;
  border: var(--pm-rule);
  border-radius: 10px;
  background: var(--pm-surface);
  color: var(--pm-quiet);
  font-size: 11.5px;
}

/* Most waits are over before these show, so they do not flicker. */
.pm-busy,
.pm-pending {
  animation: pm-appear 0.15s 0.3s backwards;
}
`,""]),a.d(r,{},{A:n})},36(e,r,a){var o=a(28),p=a.n(o),t=a(29),n=(a.n(t))()(p());n.push([e.id,`/* Nodes, namespaces and datasets in the graph. */

.pm-item {
  position: relative;
  width: 100%;
  height: 100%;
  align-items: center;
  cursor: pointer;
}

.pm-item > :is(strong, small, span:not(.pm-badge)) {
  overflow: hidden;
  text-overflow: ellipsis;
  white-space: nowrap;
}

/* The fonts and margins of cards and pills are repeated in src/view/graph/sizes.ts. */
.pm-card {
  display: grid;
  grid-template-columns: 18px minmax(0, 1fr);
  align-content: center;
  column-gap: 7px;
  padding: 0 7px 0 8px;
  border: 1px solid color-mix(in srgb, var(--pm-tone) 70%, var(--pm-surface));
  border-radius: 7px;
  background: var(--pm-surface);
  box-shadow: 0 1px 2px rgb(0 0 0 / 10%);
  line-height: 1.25;
}

.pm-card > .pm-icon {
  grid-row: span 2;
  width: 18px;
  height: 18px;
  color: var(--pm-tone);
  stroke-width: 1.6;
}

.pm-card strong {
  font-size: 13px;
  font-weight: 600;
}

.pm-card small {
  color: var(--pm-quiet);
  font-size: 11px;
}

.pm-card:is(.pm-is-stale, .pm-is-running, .pm-is-failed, .pm-is-fresh[data-last-run='ran']) {
  border-color: var(--pm-tone);
  background: color-mix(in srgb, var(--pm-tone) 13%, var(--pm-surface));
}

.pm-card.pm-is-fresh[data-last-run='ran'] > .pm-icon,
.pm-card.pm-is-failed > .pm-icon {
  border-radius: 50%;
  background: var(--pm-tone);
  color: var(--pm-surface);
}

.pm-card:is(.pm-is-waiting, .pm-is-blocked) {
  border-style: dashed;
}

.pm-card.pm-is-blocked {
  background: repeating-linear-gradient(
      -45deg,
      transparent 0 5px,
      color-mix(in srgb, var(--pm-tone) 13%, transparent) 5px 7px
    )
    var(--pm-surface);
}

.pm-card.pm-is-failed small {
  color: color-mix(in srgb, var(--pm-tone) 70%, var(--pm-text));
}

.pm-done {
  position: absolute;
  inset: auto 5px 1px;
  height: 2px;
  background: var(--pm-tone);
  transform-origin: left;
}

/* A namespace is a stack of cards. */
.pm-card[data-namespace] {
  box-shadow:
    3px 3px 0 -1px var(--pm-surface),
    3px 3px 0 0 var(--pm-tone),
    6px 6px 0 -1px var(--pm-surface),
    6px 6px 0 0 var(--pm-tone);
}

.pm-badge {
  position: absolute;
  top: -8px;
  right: -6px;
  display: flex;
  padding: 3px;
  border-radius: 50%;
  background: var(--pm-accent);
  color: white;
}

.pm-badge .pm-icon {
  width: 11px;
  height: 11px;
}

.pm-pill {
  display: flex;
  gap: 4px;
  padding: 0 8px 0 7px;
  border: 1px solid transparent;
  border-radius: 11px;
  background: color-mix(in srgb, var(--jp-inverse-layout-color1) 10%, var(--pm-ground));
  font-size: 12px;
}

.pm-pill .pm-icon {
  width: 12px;
  height: 12px;
  color: var(--pm-tone);
}

.pm-pill[data-kind='parameter'] {
  --pm-tone: var(--jp-mirror-editor-operator-color);

  border-radius: 2px;
  background: color-mix(in srgb, var(--pm-tone) 14%, var(--pm-ground));
}

.pm-pill[data-missing] {
  --pm-tone: var(--jp-error-color1);

  border: 1px dashed var(--pm-tone);
  background: var(--pm-surface);
  color: var(--pm-tone);
}

.pm-item:hover {
  outline: 2px solid color-mix(in srgb, var(--pm-accent) 40%, transparent);
  outline-offset: 1px;
}

.pm-item[data-emphasis='dimmed'] {
  opacity: 0.35;
}

.pm-card[data-emphasis='would-run'],
.pm-item[data-emphasis='match'] {
  box-shadow: 0 0 0 4px color-mix(in srgb, var(--pm-accent) 40%, transparent);
}

.pm-item[aria-selected='true'] {
  outline: 2px solid var(--pm-accent);
  outline-offset: 2px;
}

.pm-canvas[data-distant='true'] .pm-item.pm-card {
  border: 0;
  background: var(--pm-tone);
  box-shadow: none;
}

.pm-canvas[data-distant='true'] .pm-item.pm-card:is(.pm-is-failed, .pm-is-running) {
  box-shadow: 0 0 0 24px color-mix(in srgb, var(--pm-tone) 35%, transparent);
}
`,""]),a.d(r,{},{A:n})},38(e,r,a){var o=a(28),p=a.n(o),t=a(29),n=(a.n(t))()(p());n.push([e.id,`/* Notes, errors, diffs, output and previews. */

.pm-note {
  display: flex;
  gap: 6px;
  color: var(--pm-quiet);
  overflow-wrap: anywhere;
}

p.pm-note,
.pm-error {
  margin: 8px 0 0;
}

.pm-error {
  padding: 5px 8px;
  border-radius: 4px;
  white-space: pre-wrap;
  overflow-wrap: anywhere;
}

.pm-error,
.pm-panel .pm-stderr,
.pm-removed {
  background: color-mix(in srgb, var(--jp-error-color1) 14%, transparent);
}

.pm-added {
  background: color-mix(in srgb, var(--jp-success-color1) 18%, transparent);
}
.pm-diff mark {
  background: inherit;
  color: inherit;
  font-weight: 600;
}

.pm-hunk {
  color: var(--pm-quiet);
}

.pm-panel .pm-diff {
  padding: 4px 0;
}

.pm-diff span {
  display: block;
  padding: 0 6px 0 calc(6px + 2ch);
  text-indent: -2ch;
  word-break: break-all;
}

.pm-output {
  display: grid;
  grid-template-columns: minmax(0, 1fr);
  gap: 3px;
}

/* Figures are mostly drawn for white paper. */
.pm-figure {
  max-width: 100%;
  border-radius: 4px;
  background: white;
}

.pm-table {
  overflow-x: auto;
  border: var(--pm-rule);
  border-radius: 4px;
}

.pm-table table {
  min-width: 100%;
  border-collapse: collapse;
  font-size: 11.5px;
  font-variant-numeric: tabular-nums;
  text-align: right;
  white-space: nowrap;
}

.pm-table :is(th, td) {
  padding: 2px 7px;
}
.pm-table tbody tr:nth-child(odd) {
  background: var(--pm-ground);
}

.pm-table small {
  display: block;
}

.pm-table small,
.pm-table tbody th {
  color: var(--pm-quiet);
  font-weight: normal;
}
`,""]),a.d(r,{},{A:n})},32(e,r,a){var o=a(28),p=a.n(o),t=a(29),n=(a.n(t))()(p());n.push([e.id,`/* Buttons, fields and menus. */

.pm-button,
.pm-run,
.pm-search,
.pm-panel select {
  height: 26px;
  min-width: 0;
  max-width: 100%;
  border: 1px solid var(--jp-border-color1);
  border-radius: 5px;
  background: var(--pm-surface);
  color: var(--pm-text);
  font: inherit;
  font-size: 12px;
}

.pm-button,
.pm-run > button,
.pm-icon-button {
  display: inline-flex;
  align-items: center;
  justify-content: center;
  gap: 5px;
  white-space: nowrap;
  cursor: pointer;
}

.pm-button {
  padding: 0 9px;
}

.pm-button > span {
  overflow: hidden;
  text-overflow: ellipsis;
}

.pm-icon-button {
  flex: none;
  width: 26px;
  height: 26px;
  padding: 0;
  border: 0;
  border-radius: 5px;
  background: none;
  color: var(--pm-quiet);
}

.pm-run {
  display: inline-flex;
  flex: none;
  overflow: hidden;
}

.pm-run > button {
  --jp-border-radius: 0;

  flex: auto;
  height: 100%;
  padding: 0 7px;
  border: 0;
  background: none;
  color: inherit;
  font: inherit;
}

.pm-run > .pm-icon-button {
  flex: none;
  width: 22px;
  padding: 0;
  border-left: 1px solid color-mix(in srgb, currentcolor 18%, transparent);
}

.pm-run > .pm-icon-button .pm-icon {
  width: 12px;
  height: 12px;
  opacity: 0.75;
}

.pm-run:not(.pm-primary) .pm-icon-run {
  color: var(--pm-accent);
}

.pm-run > [aria-disabled='true'] {
  opacity: 0.5;
  cursor: default;
}

.pm-button:hover,
.pm-run > button:hover,
.pm-icon-button:hover {
  background-image: linear-gradient(color-mix(in srgb, currentcolor 12%, transparent) 0 0);
}

.pm-primary {
  border-color: transparent;
  background-color: var(--jp-accept-color-normal, var(--pm-accent));
  color: white;
  font-weight: 600;
}

.pm-panel .pm-primary:focus-visible,
.pm-panel .pm-primary :focus-visible {
  outline-color: white;
  outline-offset: -4px;
}

.pm-stop {
  color: var(--jp-error-color1);
}

.pm-panel button:is([aria-pressed='true'], [aria-expanded='true']) {
  background-color: color-mix(in srgb, var(--pm-accent) 16%, transparent);
  color: var(--pm-accent);
}

.pm-panel .pm-toggle {
  border-radius: 13px;
}

.pm-check {
  display: inline-flex;
  align-items: center;
  gap: 4px;
  font-size: 12px;
}

.pm-check input {
  margin: 0;
  accent-color: var(--pm-accent);
}

.pm-search {
  display: flex;
  flex: 1;
  align-items: center;
  gap: 5px;
  padding: 0 6px;
}

.pm-search:focus-within {
  border-color: var(--pm-accent);
}

.pm-search > :not(input) {
  color: var(--pm-quiet);
  white-space: nowrap;
}

.pm-search .pm-icon {
  width: 13px;
}

.pm-panel .pm-search input {
  flex: 1;
  width: 0;
  padding: 0;
  border: 0;
  outline: 0;
  background: none;
  color: inherit;
  font: inherit;
}

.pm-search input::-webkit-search-cancel-button {
  display: none;
}
`,""]),a.d(r,{},{A:n})},37(e,r,a){var o=a(28),p=a.n(o),t=a(29),n=(a.n(t))()(p());n.push([e.id,`/* The details of a selection. */

.pm-details {
  flex: none;
  max-height: 45%;
  padding: 0 8px 8px;
  overflow: hidden auto;
  border-top: var(--pm-rule);
  font-size: 12px;

  /* The second half of a double click on a node must not land on a run button. */
  animation: pm-settle 0.35s step-end;
}

@keyframes pm-settle {
  from {
    pointer-events: none;
  }
  to {
    pointer-events: none;
  }
}

.pm-details[data-empty='true'] {
  display: none;
}

@container (min-width: 720px) {
  [data-wide='true'] .pm-body {
    flex-direction: row;
  }

  [data-wide='true'] .pm-details {
    display: block;
    width: clamp(340px, 30%, 460px);
    max-height: none;
    padding-inline: 12px;
    border-top: 0;
    border-left: var(--pm-rule);
  }
}

.pm-details header {
  position: sticky;
  top: 0;
  z-index: 1;
  display: flex;
  align-items: center;
  gap: 2px;
  margin-bottom: 1px;
  padding: 4px 0;
  background: var(--pm-surface);
}

.pm-details h2 {
  flex: 1;
  margin: 0;
  font-size: 13px;
  font-weight: 600;
  overflow-wrap: anywhere;
}

.pm-details h3 {
  margin: 10px 0 3px;
  color: var(--pm-quiet);
  font-size: 10.5px;
  font-weight: 600;
  letter-spacing: 0.04em;
  text-transform: uppercase;
}

.pm-details dl {
  display: grid;
  grid-template-columns: auto minmax(0, 1fr);
  gap: 3px 10px;
  margin: 10px 0 0;
}

.pm-details dt {
  color: var(--pm-quiet);
}

.pm-details dd {
  margin: 0;
  overflow-wrap: anywhere;
}

.pm-actions {
  display: flex;
  flex-wrap: wrap;
  align-items: center;
  gap: 4px;
}

/* Three run buttons share one line of a narrow sidebar. */
@container (max-width: 350px) {
  .pm-actions .pm-icon-run {
    display: none;
  }
  .pm-actions .pm-run > button:first-child {
    padding: 0 4px;
  }
  .pm-actions .pm-run {
    flex: auto;
  }
}
`,""]),a.d(r,{},{A:n})},35(e,r,a){var o=a(28),p=a.n(o),t=a(29),n=(a.n(t))()(p());n.push([e.id,`/* The canvas, its links, and what floats over it. */

.pm-body {
  display: flex;
  flex: 1;
  flex-direction: column;
  min-height: 0;
}

.pm-stage {
  position: relative;
  flex: 1;
  min-width: 0;
  min-height: 80px;
  background: var(--pm-ground);
}

.pm-canvas {
  --xy-background-color: transparent;
  --xy-attribution-background-color: transparent;

  position: absolute;
  inset: 0;
  isolation: isolate;
}

.pm-canvas .react-flow__attribution a {
  color: var(--jp-ui-font-color3);
  font-size: 9px;
}

.pm-zoom {
  position: absolute;
  bottom: 8px;
  left: 8px;
  display: flex;
  border: var(--pm-rule);
  border-radius: 6px;
  background: var(--pm-surface);
}

.pm-zoom .pm-icon-button {
  width: 22px;
  height: 22px;
}

.pm-zoom .pm-icon {
  width: 13px;
}

.pm-minimap {
  position: absolute;
  right: 8px;
  bottom: 18px;
  width: clamp(130px, 24%, 220px);
  height: min(86px, 25%);
  padding: 6px;
  overflow: hidden;
  border: var(--pm-rule);
  border-radius: 6px;
  background: var(--pm-surface);
  cursor: move;
  touch-action: none;
}

.pm-minimap svg {
  display: block;
  width: 100%;
  height: 100%;
  overflow: visible;
}

.pm-minimap path {
  stroke: var(--pm-tone);
  stroke-width: 2;
  stroke-linecap: round;
  vector-effect: non-scaling-stroke;
}

.pm-minimap :is(.pm-is-failed, .pm-is-running) {
  stroke-width: 6;
}

.pm-minimap rect {
  fill: color-mix(in srgb, var(--pm-accent) 14%, transparent);
  stroke: var(--pm-accent);
  vector-effect: non-scaling-stroke;
}

.pm-forecast {
  position: absolute;
  right: 8px;
  bottom: 8px;
  max-width: calc(100% - 16px);
  padding: 5px 9px;
  border-radius: 6px;
  background: var(--jp-inverse-layout-color2);
  color: var(--jp-layout-color0);
  font-size: 12px;
  pointer-events: none;
}

.pm-forecast code {
  display: block;
  font: 11px / 1.5 var(--jp-code-font-family);
  overflow-wrap: anywhere;
}

.pm-links {
  position: absolute;
  z-index: -1;
  width: 1px;
  height: 1px;
  overflow: visible;
  color: var(--pm-link);
  stroke-width: calc(1.2px * var(--pm-thickness));
}

.pm-stressed {
  color: var(--pm-accent);
  stroke-width: calc(1.8px * var(--pm-thickness));
}

.pm-line {
  fill: none;
  stroke: currentcolor;
}

.pm-arrow {
  fill: currentcolor;
}
`,""]),a.d(r,{},{A:n})},40(e,r,a){var o=a(28),p=a.n(o),t=a(29),n=(a.n(t))()(p());n.push([e.id,`/* What the extension adds to Lab itself: the panel's frame, and the marker below a node cell's prompt. */

.pm-Widget {
  min-width: 300px;
  background: var(--jp-layout-color1);
  outline: none;
}

/* Jupyter Notebook sizes its sidebar without regard to what is in it. */
body[data-notebook] #jp-right-stack:has(#pipeline-magic-panel) {
  min-width: 301px;
}

.jp-Cell[data-pipeline-state] {
  --pm-marker-colour: var(--jp-ui-font-color2);
}

.jp-Notebook .jp-Cell.jp-CodeCell[data-pipeline-state] .jp-InputArea .jp-InputPrompt {
  padding-inline: 0 var(--jp-code-padding);
  opacity: 1;
}

.jp-Cell[data-pipeline-state] .jp-InputPrompt::after {
  content: var(--pm-marker);
  display: block;
  color: var(--pm-marker-colour);
  font: 600 10px/14px var(--jp-ui-font-family);
  letter-spacing: 0;
  white-space: nowrap;
}

.jp-Cell[data-pipeline-state='node'] {
  --pm-marker: '◇ node';
}

.jp-Cell[data-pipeline-state='fresh'] {
  --pm-marker: '✓ fresh';
  --pm-marker-colour: var(--jp-success-color1);
}

.jp-Cell[data-pipeline-state='stale'] {
  --pm-marker: '↻ stale';
  --pm-marker-colour: var(--jp-warn-color1);
}

.jp-Cell[data-pipeline-state='edited'] {
  --pm-marker: '✎ edited';
  --pm-marker-colour: var(--jp-warn-color1);
}

.jp-Cell[data-pipeline-state='waiting'] {
  --pm-marker: '◷ waiting';
}

.jp-Cell[data-pipeline-state='running'] {
  --pm-marker: '▸ running';
  --pm-marker-colour: var(--jp-brand-color1);
}

.jp-Cell[data-pipeline-state='failed'] {
  --pm-marker: '✕ failed';
  --pm-marker-colour: var(--jp-error-color1);
}

.jp-Cell[data-pipeline-state='blocked'] {
  --pm-marker: '⊘ blocked';
}

.jp-cell-toolbar [data-command='pipeline-magic:toggle-node'].lm-mod-toggled .jp-icon3 {
  stroke: var(--jp-brand-color1);
}

.jp-Toolbar [data-command^='pipeline-magic:'] .jp-ToolbarButtonComponent-label {
  margin-left: 3px;
}
`,""]),a.d(r,{},{A:n})},30(e,r,a){var o=a(28),p=a.n(o),t=a(29),n=(a.n(t))()(p());n.push([e.id,`/* The panel's frame and palette. Every colour comes from the theme's variables. */

#pipeline-magic-panel {
  --jp-sidebar-min-width: 300px;
}

.pm-panel {
  --pm-surface: var(--jp-layout-color1);
  --pm-ground: color-mix(in srgb, var(--jp-layout-color2) 35%, var(--jp-layout-color0));
  --pm-rule: 1px solid var(--jp-border-color2);
  --pm-text: var(--jp-ui-font-color1);
  --pm-quiet: var(--jp-ui-font-color2);
  --pm-accent: var(--jp-brand-color1);
  --pm-link: color-mix(in srgb, var(--jp-inverse-layout-color1) 36%, var(--pm-ground));
  --pm-tone: var(--pm-quiet);

  /* Lab's own rules for buttons and code outrank a class, and read these. */
  --jp-border-radius: 5px;
  --jp-code-font-size: 11px;

  display: flex;
  flex-direction: column;
  height: 100%;
  overflow: hidden;
  container-type: inline-size;
  background: var(--pm-surface);
  color: var(--pm-text);
  font: var(--jp-ui-font-size1) / 1.4 var(--jp-ui-font-family);
}

[data-jp-theme-light='false'] .pm-panel {
  --pm-ground: var(--jp-layout-color0);

  color-scheme: dark;
}

.pm-panel *,
.pm-panel *::before {
  box-sizing: border-box;
}

.pm-panel :focus-visible {
  outline: 2px solid var(--pm-accent);
  outline-offset: -2px;
}

.pm-panel pre {
  margin: 0;
  padding: 6px 8px;
  border-radius: 4px;
  background: var(--pm-ground);
  font: 11px / 1.45 var(--jp-code-font-family);
  white-space: pre-wrap;
  overflow-wrap: anywhere;
}

.pm-panel code {
  font-family: var(--jp-code-font-family);
  font-size: 0.95em;
}

.pm-panel summary {
  cursor: pointer;
}
`,""]),a.d(r,{},{A:n})},34(e,r,a){var o=a(28),p=a.n(o),t=a(29),n=(a.n(t))()(p());n.push([e.id,`/* Faults of definition, and the latest run. */

.pm-problems {
  flex: none;
  max-height: 22%;
  padding: 6px 8px;
  overflow-y: auto;
  border-bottom: var(--pm-rule);
  background: color-mix(in srgb, var(--jp-error-color1) 10%, transparent);
  font-size: 12px;
}

.pm-problems summary {
  font-weight: 600;
}

.pm-problems .pm-icon {
  margin-right: 4px;
  color: var(--jp-error-color1);
  vertical-align: -3px;
}

.pm-panel ul {
  margin: 2px 0 0;
  padding-left: 16px;
  white-space: pre-wrap;
  overflow-wrap: anywhere;
}

.pm-report {
  display: grid;
  flex: none;
  grid-template-columns: minmax(0, 1fr);
  gap: 4px;
  max-height: 28%;
  padding: 6px 8px;
  overflow-y: auto;
  border-top: var(--pm-rule);
  font-size: 12px;
}

.pm-report summary {
  color: var(--pm-quiet);
}

.pm-progress,
.pm-outcome {
  display: flex;
  gap: 6px;
}

.pm-progress {
  align-items: center;
}

.pm-progress progress {
  flex: 1;
  accent-color: var(--pm-accent);
}

.pm-outcome > .pm-icon {
  color: var(--pm-tone);
}

.pm-outcome .pm-icon-button {
  width: 17px;
  height: 17px;
  padding: 2px;
}

.pm-outcome .pm-icon-close {
  width: 13px;
}

.pm-outcome span {
  flex: 1;
  max-height: 7em;
  overflow-y: auto;
  white-space: pre-wrap;
  overflow-wrap: anywhere;
}
`,""]),a.d(r,{},{A:n})},39(e,r,a){var o=a(28),p=a.n(o),t=a(29),n=(a.n(t))()(p());n.push([e.id,`/* What shows while there is no graph. */

.pm-screen {
  display: flex;
  flex: 1;
  flex-direction: column;
  align-items: center;
  gap: 12px;
  width: 100%;
  max-width: 420px;
  margin: 0 auto;
  padding: 56px 18px 18px;
  overflow-y: auto;
  text-align: center;
}

.pm-screen > * {
  flex: none;
  margin: 0;
}

.pm-screen > .pm-icon {
  width: 44px;
  height: 44px;
  color: var(--jp-ui-font-color3);
  stroke-width: 0.9;
}

.pm-screen h2 {
  font-size: var(--jp-ui-font-size2);
  font-weight: 600;
}

.pm-screen p {
  text-wrap: balance;
  color: var(--pm-quiet);
}

.pm-snippet {
  display: flex;
  width: 100%;
  padding: 2px;
  border: var(--pm-rule);
  border-radius: 5px;
  background: var(--pm-ground);
  text-align: left;
}

.pm-snippet pre {
  flex: 1;
}
`,""]),a.d(r,{},{A:n})},31(e,r,a){var o=a(28),p=a.n(o),t=a(29),n=(a.n(t))()(p());n.push([e.id,`/* Each state's colour, and the icons and chips that wear it. */

.pm-is-fresh {
  --pm-tone: var(--jp-success-color1);
}
.pm-is-stale {
  --pm-tone: var(--jp-warn-color1);
}
.pm-is-waiting {
  --pm-tone: color-mix(in srgb, var(--jp-warn-color1) 40%, var(--jp-inverse-layout-color4));
}
.pm-is-running {
  --pm-tone: var(--pm-accent);
}
.pm-is-failed {
  --pm-tone: var(--jp-error-color1);
}
.pm-is-blocked {
  --pm-tone: color-mix(in srgb, var(--jp-error-color1) 22%, var(--jp-inverse-layout-color4));
}

.pm-icon {
  flex: none;
  width: 16px;
  height: 16px;
  fill: none;
  stroke: currentcolor;
  stroke-width: 1.4;
  stroke-linecap: round;
  stroke-linejoin: round;
}

.pm-icon-run,
.pm-icon-stop {
  width: 12px;
  height: 12px;
  fill: currentcolor;
}

@media (prefers-reduced-motion: no-preference) {
  .pm-icon-running {
    animation: pm-spin 0.9s linear infinite;
  }
}

@keyframes pm-spin {
  to {
    rotate: 1turn;
  }
}

@keyframes pm-appear {
  from {
    opacity: 0;
  }
}

.pm-chip {
  display: inline-flex;
  flex: none;
  align-items: center;
  gap: 4px;
  padding: 1px 7px;
  border-radius: 10px;
  background: color-mix(in srgb, var(--pm-tone) 14%, transparent);
  font-size: 11.5px;
}

.pm-chip .pm-icon {
  width: 12px;
  height: 12px;
  color: var(--pm-tone);
  stroke-width: 1.8;
}
`,""]),a.d(r,{},{A:n})},19(e,r,a){a(20);var o=a(21),p=a.n(o),t=a(22),n=a.n(t),i=a(23),l=a.n(i),s=a(24),m=a.n(s),d=a(25),c=a.n(d),u=a(26),x=a.n(u),h=a(30),g={};g.styleTagTransform=x(),g.setAttributes=m(),g.insert=l().bind(null,"head"),g.domAPI=n(),g.insertStyleElement=c(),p()(h.A,g),h.A&&h.A.locals&&h.A.locals;var f=a(31),b={};b.styleTagTransform=x(),b.setAttributes=m(),b.insert=l().bind(null,"head"),b.domAPI=n(),b.insertStyleElement=c(),p()(f.A,b),f.A&&f.A.locals&&f.A.locals;var v=a(32),w={};w.styleTagTransform=x(),w.setAttributes=m(),w.insert=l().bind(null,"head"),w.domAPI=n(),w.insertStyleElement=c(),p()(v.A,w),v.A&&v.A.locals&&v.A.locals;var y=a(33),k={};k.styleTagTransform=x(),k.setAttributes=m(),k.insert=l().bind(null,"head"),k.domAPI=n(),k.insertStyleElement=c(),p()(y.A,k),y.A&&y.A.locals&&y.A.locals;var A=a(34),j={};j.styleTagTransform=x(),j.setAttributes=m(),j.insert=l().bind(null,"head"),j.domAPI=n(),j.insertStyleElement=c(),p()(A.A,j),A.A&&A.A.locals&&A.A.locals;var T=a(35),z={};z.styleTagTransform=x(),z.setAttributes=m(),z.insert=l().bind(null,"head"),z.domAPI=n(),z.insertStyleElement=c(),p()(T.A,z),T.A&&T.A.locals&&T.A.locals;var C=a(36),I={};I.styleTagTransform=x(),I.setAttributes=m(),I.insert=l().bind(null,"head"),I.domAPI=n(),I.insertStyleElement=c(),p()(C.A,I),C.A&&C.A.locals&&C.A.locals;var q=a(37),E={};E.styleTagTransform=x(),E.setAttributes=m(),E.insert=l().bind(null,"head"),E.domAPI=n(),E.insertStyleElement=c(),p()(q.A,E),q.A&&q.A.locals&&q.A.locals;var P=a(38),S={};S.styleTagTransform=x(),S.setAttributes=m(),S.insert=l().bind(null,"head"),S.domAPI=n(),S.insertStyleElement=c(),p()(P.A,S),P.A&&P.A.locals&&P.A.locals;var N=a(39),_={};_.styleTagTransform=x(),_.setAttributes=m(),_.insert=l().bind(null,"head"),_.domAPI=n(),_.insertStyleElement=c(),p()(N.A,_),N.A&&N.A.locals&&N.A.locals;var W=a(40),B={};B.styleTagTransform=x(),B.setAttributes=m(),B.insert=l().bind(null,"head"),B.domAPI=n(),B.insertStyleElement=c(),p()(W.A,B),W.A&&W.A.locals&&W.A.locals}}]);