import { ReactWidget } from '@jupyterlab/ui-components';
import React from 'react';

import { pipelineIcon } from './icons';
import type { IPanelModel } from './tokens';
import { Panel } from './view/panel';

/** The view, in the sidebar or, when `wide`, in the main area. */
export class PipelineWidget extends ReactWidget {
  constructor(
    id: string,
    private readonly model: IPanelModel,
    private readonly wide: boolean
  ) {
    super();
    this.id = id;
    this.addClass('pm-Widget');
    this.title.icon = pipelineIcon;
    this.title.caption = 'Pipeline';
    if (wide) {
      this.title.label = 'Pipeline';
      this.title.closable = true;
    }
  }

  /** A hidden panel lays out no graph. */
  protected render(): React.JSX.Element {
    return this.isVisible ? <Panel model={this.model} wide={this.wide} /> : <></>;
  }

  protected onAfterShow(): void {
    this.update();
  }

  protected onAfterHide(): void {
    this.update();
  }

  protected onActivateRequest(): void {
    this.node.tabIndex = -1;
    this.node.focus();
  }

  protected onCloseRequest(): void {
    this.dispose();
  }
}
