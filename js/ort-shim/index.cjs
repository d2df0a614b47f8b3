module.exports = require('fourlane/ort');
