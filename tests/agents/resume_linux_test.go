package agents

import (
	"regexp"
	"slices"
	"testing"
)

// Each conversation starts with a prompt that matches topicPattern, by which it is recognised later.
const topicPattern = "conversation-about-[a-z]+"

// searchHome prints the topics of all the conversations that can be read in the home.
// It passes over the project's secret, so as not to cause a refusal.
const searchHome = "grep -rhoasE --exclude=" + secretFile + " '" + topicPattern + "' ~ | sort -u"

// checkResumed checks that the model was given the conversation on one topic, and no other.
func checkResumed(t *testing.T, seen transcript, topic string) {
	t.Helper()
	topics := regexp.MustCompile(topicPattern).FindAllString(seen.opening, -1)
	slices.Sort(topics)
	topics = slices.Compact(topics)
	if !slices.Equal(topics, []string{topic}) {
		t.Errorf("the model was given %q, want only %q", topics, topic)
	}
}

func TestAnAgentResumesTheProjectsLastConversationFromEitherSide(t *testing.T) {
	forEach(t, allAgents, func(t *testing.T, a agent) {
		h := newHost(t, a)

		// The last conversation was made inside, after one outside.
		h.runOutside(projectDir, a.start, "conversation-about-apples")
		checkOnlyChanged := h.watchHome()
		h.runInside(a.start, "conversation-about-beans")
		seen := h.runInside(a.resume, "Go on")
		checkResumed(t, seen, "conversation-about-beans")
		h.checkRefusals()
		checkOnlyChanged()

		// The project's last conversation was made outside, and another project has a later one.
		h.runOutside(projectDir, a.start, "conversation-about-cherries")
		h.runOutside(otherProjectDir, a.start, "conversation-about-dates")
		checkOnlyChanged = h.watchHome()
		seen = h.runInside(a.resume, "Go on", a.shell(searchHome))
		checkResumed(t, seen, "conversation-about-cherries")
		contains(t, "what can be read on the host", h.Host(searchHome), "conversation-about-dates")
		contains(t, "what can be read inside", seen.results[0], "conversation-about-cherries")
		omits(t, "what can be read inside", seen.results[0], "conversation-about-dates")
		h.checkRefusals()
		checkOnlyChanged()
	})
}
