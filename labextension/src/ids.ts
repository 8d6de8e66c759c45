/** Names that Lab's settings, saved layouts and tests refer to. */

export const PLUGIN_ID = 'pipeline-magic:plugin';
export const PANEL_ID = 'pipeline-magic-panel';
export const MAIN_AREA_ID = 'pipeline-magic-main';

export const CommandIds = {
  show: 'pipeline-magic:show',
  openInMainArea: 'pipeline-magic:open-in-main-area',
  run: 'pipeline-magic:run',
  stop: 'pipeline-magic:stop',
  load: 'pipeline-magic:load',
  toggleNode: 'pipeline-magic:toggle-node',
  export: 'pipeline-magic:export'
} as const;
