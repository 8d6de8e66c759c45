import { ReactWidget } from '@jupyterlab/ui-components';
import React from 'react';

import { pipelineIcon } from './icons';
import { EMPTY } from './model/store';
import type { IPanelModel, IPanelState } from './tokens';
import { Panel } from './view/panel';

/** The view, in the sidebar or, when `wide`, in the main area. */
export class PipelineWidget extends ReactWidget {
  private shown = EMPTY;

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

  protected render(): React.JSX.Element {
    return <Panel model={this.model} read={this.read} wide={this.wide} />;
  }

  /** A hidden panel keeps its filters and zoom, and does no work: it is told of no change until it shows. */
  private readonly read = (): IPanelState => {
    if (this.isVisible) {
      this.shown = this.model.state;
    }
    return this.shown;
  };

  protected onAfterShow(): void {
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
