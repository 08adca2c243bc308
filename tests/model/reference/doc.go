// Package reference is a slow and plain second statement of the policy language, for the
// mount to be compared with. It must import nothing of the product, or a mistake
// there would agree with itself.
//
// Where the product has a choice, the answer is a pair of bounds
// that says which choice it is.
package reference
