// The default ids hash the checkout's path, and CI compares its own build with the committed one.
module.exports = { optimization: { moduleIds: 'natural', chunkIds: 'natural' } };
