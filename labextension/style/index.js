// Among rules of equal weight the later one wins, so the general files come first.
import '@xyflow/react/dist/base.css';
import './panel.css';
import './states.css';
import './controls.css';
import './bars.css';
import './report.css';
import './graph.css';
import './cards.css';
import './details.css';
import './content.css';
import './screens.css';
import './notebook.css';
