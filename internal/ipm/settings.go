// Package ipm writes a report as the banner and the XML log of the profiler IPM, and reads IPM's variables.
//
// Scripts grep the banner, and ipm_parse reads the log line by line with regular
// expressions, so spaces and the order of attributes are part of both layouts.
package ipm

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
)

// layoutVersion is the release of IPM whose layouts these are. ipm_parse refuses a log without one that it knows.
const layoutVersion = "2.0.6"

// Level is how much a banner or log holds.
type Level int

// The levels.
const (
	None Level = iota
	Terse
	Full
)

// Settings is what the environment asks for.
type Settings struct {
	Banner, Log  Level
	nested       bool
	folder, file string
	user         string
	zone         *time.Location
}

// VariablesIn returns the names of the variables of IPM that we follow and that are set.
func VariablesIn(getenv func(string) string) []string {
	return slices.DeleteFunc([]string{"IPM_REPORT", "IPM_LOG", "IPM_LOGDIR", "IPM_OUTFILE", "IPM_NESTED_REGIONS", "IPM_HPM"},
		func(name string) bool { return getenv(name) == "" })
}

// ForJob returns the settings for the end of a job, and what is wrong with them.
// If quiet, there is no banner or log unless its own variable asks for it.
func ForJob(getenv func(string) string, quiet bool) (s Settings, problems []string) {
	level := func(name string) Level {
		text := getenv(name)
		switch i := slices.Index([]string{"none", "terse", "full"}, strings.ToLower(text)); {
		case i >= 0:
			return Level(i)
		case text != "":
			problems = append(problems, fmt.Sprintf("%s is %q, so terse is used; choose one of none, terse, full", name, text))
		case quiet:
			return None
		}
		return Terse
	}
	s = Settings{
		Banner: level("IPM_REPORT"), Log: level("IPM_LOG"), nested: getenv("IPM_NESTED_REGIONS") != "",
		folder: getenv("IPM_LOGDIR"), file: getenv("IPM_OUTFILE"), user: cmp.Or(getenv("USER"), "unknown"), zone: time.Local,
	}
	// The collector does not have the rank's environment as its own.
	if name := strings.TrimPrefix(getenv("TZ"), ":"); name != "" {
		if zone, err := time.LoadLocation(name); err == nil {
			s.zone = zone
		}
	}
	return s, problems
}

// ForReport returns the settings for a format that was asked for by name: it is full unless it is to be terse.
func ForReport(getenv func(string) string) Settings {
	if getenv == nil {
		getenv = func(string) string { return "" }
	}
	s, _ := ForJob(getenv, false)
	level := func(name string) Level {
		if strings.EqualFold(getenv(name), "terse") {
			return Terse
		}
		return Full
	}
	// A result does not say who ran it, and the reader may be someone else.
	s.Banner, s.Log, s.user = level("IPM_REPORT"), level("IPM_LOG"), "unknown"
	return s
}
