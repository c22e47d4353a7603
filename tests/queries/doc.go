// Package queries tests combined queries, against a model and case by case.
package queries
