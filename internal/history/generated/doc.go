// Package generated recognises the folders whose content a tool can make again.
//
// A folder is generated if git ignores it, tracks nothing in it, and it is a node_modules,
// a virtual environment, a tagged cache or a known tool's build folder.
package generated
