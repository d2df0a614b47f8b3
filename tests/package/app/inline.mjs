import 'fourlane/inline';
import './main.mjs';
