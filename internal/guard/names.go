package guard

// The names of the guards that other packages explain in their own words. They appear as the Guard of a decision or a record.
const (
	// RulesName is the guard that applies the policy's rules and its default.
	RulesName = "rules"
	// ScopeName is the guard that applies --scope.
	ScopeName = "scope"
	// ForbiddenPathName is the guard that protects credentials.
	ForbiddenPathName = "forbidden-path"
)
