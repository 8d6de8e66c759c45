import { LabIcon } from '@jupyterlab/ui-components';

/** Lab's themes colour the strokes of `jp-icon3`. */
function icon(name: string, shapes: string): LabIcon {
  const look = 'fill="none" stroke="#616161" stroke-width="2" stroke-linecap="round" stroke-linejoin="round"';
  const svgstr = `<svg xmlns="http://www.w3.org/2000/svg" width="16" viewBox="0 0 24 24"><g class="jp-icon3" style="fill:none" ${look}>${shapes}</g></svg>`;
  return new LabIcon({ name: `pipeline-magic:${name}`, svgstr });
}

export const pipelineIcon = icon(
  'pipeline',
  '<rect x="2" y="3" width="7" height="6" rx="1.5"/><rect x="15" y="3" width="7" height="6" rx="1.5"/>' +
    '<rect x="8" y="15" width="8" height="6" rx="1.5"/><path d="M5.5 9v3h13V9M12 12v3"/>'
);

export const nodeIcon = icon(
  'node',
  '<rect x="4" y="7" width="16" height="10" rx="2"/><path d="M12 2v5M12 17v5"/>'
);

export const exportIcon = icon('export', '<path d="M12 3v12M7 10l5 5 5-5M4 16v4h16v-4"/>');
