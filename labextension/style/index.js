import '@xyflow/react/dist/base.css';
import './panel.css';
import './notebook.css';
